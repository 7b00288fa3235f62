"""The best of the families that a child is offered, as one kernel."""

from jointcausal.compiled.bits import lowest_bit
from jointcausal.compiled.decorators import as_int, lean
from jointcausal.compiled.reference import call_at, refer
from jointcausal.families.lines import set_unexplained
from jointcausal.families.state import EXACT, KERNEL, Scorer, Scratch

_HOPELESS = -1e12  # the score of parents that are too many for every family


def best_of(scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    more, fewer, top, offered = scratch.best[0], scratch.best[1], _HOPELESS, scorer.offered[child]
    for at in range(max(parents, others)):
        more[at] = fewer[at] = _HOPELESS
    set_unexplained(scorer, scratch, parents, others)
    while offered:
        family = scratch.family[0] = lowest_bit(offered)
        offered &= offered - 1
        kernel, base = scorer.entries[child, family, KERNEL], scorer.bases[child, family]
        for at in range(others):
            scratch.gains[at] = 0.0
        for at in range(parents):
            scratch.losses[at] = 0.0
        score = base + call_at(kernel, (scorer, scratch, child, parents, others))
        top = max(top, score) if score == score else top
        for at in range(others if score > _HOPELESS else 0):
            more[at] = max(more[at], score + scratch.gains[at])
        for at in range(parents if others else 0):
            without, members = score - scratch.losses[at], scratch.parents
            if scorer.entries[child, family, EXACT]:
                members[at], members[parents - 1] = members[parents - 1], members[at]
                without = base + call_at(kernel, (scorer, scratch, child, parents - 1, as_int(0)))
                members[at], members[parents - 1] = members[parents - 1], members[at]
            fewer[at] = max(fewer[at], without)
    for at in range(others):
        scratch.gains[at] = more[at] - top
    for at in range(parents):
        scratch.losses[at] = top - fewer[at] if others else 0.0
    return top


@lean
def run_kernel(kernel: int, scorer: Scorer, scratch: Scratch, child: int, parents: int, others: int) -> float:
    """For Python to call any kernel."""
    own, room = refer(scorer), refer(scratch)
    set_unexplained(own, room, parents, others)
    return call_at(kernel, (own, room, child, parents, others))
