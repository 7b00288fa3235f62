"""Taking over from another DAG each part in which it is better.

A search errs in many places at once, so the best of several runs is little better than one. Their best parts
together are.
"""

from jointcausal.arrays import Ints
from jointcausal.compiled.bits import lowest_bit
from jointcausal.compiled.decorators import as_int, inner, lean
from jointcausal.compiled.random import uniform
from jointcausal.compiled.reference import refer
from jointcausal.search.ordering.parents import TINY, load, switch
from jointcausal.search.ordering.state import Chain, Context

_LEADER, _NEXT, _SEEN, _STACK, _LEFT, _OWN = range(6)  # rows of the workspace's integers


@lean
def recombine(whole: Context, other: Chain, differing: Ints) -> None:
    """Improve the context's chain from `other`, and give it a fresh order.

    `differing` has a set of slots for each child. A part is a group of children that those arcs connect.
    """
    context = refer(whole)
    chain, integers = context.chain, context.workspace.integers
    leader, following, own, size = integers[_LEADER], integers[_NEXT], integers[_OWN], len(chain.parents)
    _find_parts(context, differing)
    load(context)
    for head in range(size):
        if leader[head] != head or not differing[head]:
            continue
        gain, child = chain.loss[0], head
        while child >= 0:
            own[child] = chain.parents[child]
            chain.parents[child] = switch(context, child, own[child], other.parents[child])
            gain += other.values[child] - chain.values[child]
            child = following[child]
        taken, child = gain - chain.loss[0] > TINY, head
        while taken and child >= 0:
            taken, child = _place_ancestors(context, child, head + 1, as_int(0)) >= 0, following[child]
        child = head
        while child >= 0:
            if taken:
                chain.values[child] = other.values[child]
            else:
                chain.parents[child] = switch(context, child, chain.parents[child], own[child])
            child = following[child]

    for at in range(size):
        swap = as_int(uniform(context.random) * (at + 1))
        own[at] = own[swap]
        own[swap] = at
    placed = as_int(0)
    for at in range(size):
        placed = _place_ancestors(context, own[at], size + 1, placed)


@inner
def _find_parts(context: Context, differing: Ints) -> None:
    """Link each part into a list that starts at its leader."""
    integers = context.workspace.integers
    leader, following = integers[_LEADER], integers[_NEXT]
    for child in range(len(differing)):
        leader[child], following[child], integers[_SEEN, child] = child, -1, 0
    for child in range(len(differing)):
        rest = differing[child]
        while rest:
            a, b = context.slots.variable[child, lowest_bit(rest)], child
            rest &= rest - 1
            if differing[a]:
                while leader[a] != a:
                    a = leader[a]
                while leader[b] != b:
                    b = leader[b]
                leader[max(a, b)] = min(a, b)
    for child in range(len(differing)):
        head = leader[child] = leader[leader[child]]
        if head != child:
            following[child], following[head] = following[head], child


@inner
def _place_ancestors(context: Context, root: int, visit: int, placed: int) -> int:
    """Place `root` after its ancestors, skipping any met under this `visit` number.

    Returns how many are placed by now, or -1 on meeting a cycle.
    """
    chain, integers = context.chain, context.workspace.integers
    seen, stack, left = integers[_SEEN], integers[_STACK], integers[_LEFT]
    if seen[root] == visit:
        return placed
    top, stack[0], seen[root], left[root] = 0, root, -visit, chain.parents[root]
    while top >= 0:
        child = stack[top]
        if not left[child]:
            seen[child], chain.place[child] = visit, -1.0 if context.slots.given[child] else (placed + 0.5) / len(seen)
            placed, top = placed + 1, top - 1
            continue
        parent = context.slots.variable[child, lowest_bit(left[child])]
        left[child] &= left[child] - 1
        if seen[parent] == -visit:
            return -1
        if seen[parent] != visit:
            top += 1
            stack[top], seen[parent], left[parent] = parent, -visit, chain.parents[parent]
    return placed
