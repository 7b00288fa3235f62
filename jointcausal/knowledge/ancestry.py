"""What the knowledge proves if any hidden cause may exist."""

from jointcausal.arrays import Ints
from jointcausal.graph import Mark, Reason
from jointcausal.graph.ancestral import Marks
from jointcausal.graph.pairs import with_reverses
from jointcausal.knowledge.constraints import Constraints


def known_marks(size: int, edges: Ints, constraints: Constraints) -> Marks:
    """To forbid a cause puts an arrowhead at it, but only a required edge has a tail.

    A pair that is forbidden both ways may still share a hidden cause, so nothing follows from its having no edge.
    """
    forbidden, arcs = constraints.forbidden, with_reverses(edges)
    marks = Marks(size, edges.tolist(), lambda a, b: bool(forbidden[a, b] and forbidden[b, a]))
    heads = [(effect, cause, Mark.ARROW) for cause, effect in arcs[forbidden[arcs[:, 0], arcs[:, 1]]].tolist()]
    tails = [(effect, cause, Mark.TAIL) for cause, effect in constraints.required.tolist() if effect in marks.at[cause]]
    marks.settle(heads + tails, Reason.KNOWLEDGE)
    return marks
