"""The scores of sets of slots, remembered: quick ones by each thread, and fits once for all threads."""

import numpy as np

from jointcausal.compiled.bits import count_bits, lowest_bit
from jointcausal.compiled.decorators import as_int, inline, inner
from jointcausal.families.state import family_score
from jointcausal.search.ordering.state import Context


@inner
def score(context: Context, child: int, parents: int, others: int) -> float:
    """`family_score` of a set of slots."""
    scratch, count = context.workspace.scratch, as_int(0)
    while parents:
        scratch.parents[count] = context.slots.variable[child, lowest_bit(parents)]
        parents &= parents - 1
        count += 1
    return family_score(context.scorer, scratch, child, count, others)


@inner
def fit(context: Context, child: int, parents: int) -> float:
    """The same, remembered."""
    memo, label = context.workspace, context.slots.label[child]
    at = _address(label, parents, len(memo.scores))
    if memo.score_keys[at, 0] != label or memo.score_keys[at, 1] != parents:
        exact = context.scorer.exact[child]
        memo.scores[at] = (
            score(context, child, parents, as_int(0)) if exact else _recall(context, child, parents, as_int(0))
        )
        memo.score_keys[at, 0], memo.score_keys[at, 1] = label, parents
    return memo.scores[at]


@inner
def gains_of(context: Context, child: int, parents: int) -> int:
    """The row of the memo's `gains` with what each slot adds to the score of the family's other members.

    Unless the child is exact, those are guesses.
    """
    memo, label, count = context.workspace, context.slots.label[child], context.slots.filled[child]
    context.work[0] += (count_bits(parents) + 2) ** 3
    at = _address(label, parents, len(memo.gains))
    known = memo.gain_keys[at, 2] if memo.gain_keys[at, 0] == label and memo.gain_keys[at, 1] == parents else 0
    if known >= count:
        return at
    if context.scorer.exact[child]:
        whole, others = score(context, child, parents, _list_others(context, child, parents, known)), 0
        for slot in range(known, count):
            if parents >> slot & 1:
                memo.gains[at, slot] = whole - fit(context, child, parents ^ 1 << slot)
            else:
                memo.gains[at, slot] = memo.scratch.gains[others]
                others += 1
    else:
        own = _address(label, parents, len(memo.scores))
        memo.scores[own] = _recall(context, child, parents, count)
        memo.score_keys[own, 0], memo.score_keys[own, 1] = label, parents
        for slot in range(count):
            memo.gains[at, slot] = memo.fetched_gains[slot]
    memo.gain_keys[at, 0], memo.gain_keys[at, 1], memo.gain_keys[at, 2] = label, parents, count
    return at


@inner
def _list_others(context: Context, child: int, parents: int, first: int) -> int:
    others = 0
    for slot in range(first, context.slots.filled[child]):
        if not parents >> slot & 1:
            context.workspace.scratch.others[others] = context.slots.variable[child, slot]
            others += 1
    return others


@inner
def _recall(context: Context, child: int, parents: int, count: int) -> float:
    """The score, with the guesses for `count` slots, all or none, in `fetched_gains`.

    Threads share the fits without a lock. The first word of each is its key mixed with the others, so one that is
    half written, or is another's, does not pass.
    """
    memo = context.workspace
    key = _mixed(context.slots.label[child] << 7 | count, parents)
    kept, fetched, words = memo.fits[key >> 36 & len(memo.fits) - 1], memo.fetched, 2 + (count + 1) // 2
    check = key
    for word in range(words):
        fetched[word] = kept[word]
        check ^= fetched[word]
    if check:
        whole = score(context, child, parents, _list_others(context, child, parents, as_int(0)) if count else 0)
        members = others = 0
        for slot in range(count):
            inside = parents >> slot & 1
            memo.fetched_gains[slot] = memo.scratch.losses[members] if inside else memo.scratch.gains[others]
            members, others = members + inside, others + 1 - inside
        fetched[0], fetched[1] = key, np.float64(whole).view(np.int64)
        for word in range(words - 1, -1, -1):
            kept[word] = fetched[word]
            fetched[0] ^= fetched[word]
        memo.fitted[0] += 1
    return np.int64(fetched[1]).view(np.float64)


@inline
def _mixed(label: int, parents: int) -> int:
    mixed = np.uint64(parents) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(label) * np.uint64(0xD1B54A32D192ED03)
    return as_int((mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9))


@inline
def _address(label: int, parents: int, entries: int) -> int:
    return _mixed(label, parents) >> 36 & entries - 1
