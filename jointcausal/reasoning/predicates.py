"""The predicates that a method's rules may use, besides the user's own facts."""

from typing import NamedTuple


class Builtin(NamedTuple):
    arguments: str  # A, B and C stand for columns
    symmetric: bool  # in the last two arguments
    meaning: str

    @property
    def arity(self) -> int:
        return len(self.arguments.split(","))


INFERRED = {
    "Adj": Builtin("A, B", True, "A and B are joined by an edge"),
    "Causes": Builtin("A, B", False, "A is a direct cause of B"),
}
HIDDEN = {"Confounded": Builtin("A, B", True, "A and B have a hidden cause in common")}
LAGGED = {"Lagged": Builtin("A, B", False, "A at an earlier step of time is a direct cause of B")}
_GIVEN = {
    "Variable": Builtin("A", False, "A is a column"),
    "Candidate": Builtin("A, B", True, "the pair is considered; Adj and Causes are 0 for other pairs"),
    "KnowledgeRequires": Builtin("A, B", False, "the knowledge requires A -> B"),
    "KnowledgeForbids": Builtin("A, B", False, "the knowledge, or its tiers, forbids the candidate A -> B"),
}
_CALIBRATED = {
    "Independent": Builtin("A, B", True, "the probability that some set of columns separates a candidate pair"),
    "Separated": Builtin("A, C", True, "the same for the two ends of a likely path A - B - C"),
    "InSepSet": Builtin("B, A, C", True, "how much better those ends come apart given B than without it"),
}
_FITTED = {
    "Dependent": Builtin("A, B", True, "the probability of an edge by the likelihood, given the other edges"),
    "Favoured": Builtin("A, B", False, "the likeliest class on the candidate pairs has A -> B"),
}
_RAW = {
    "Independent": Builtin("A, B, S", False, "the p-value of the test of A and B given the set S"),
    "Separated": Builtin("A, C", True, "the probability that some tested set separates A and C"),
    "InSepSet": Builtin("B, A, C", True, "the pair's mean p-value given sets with B, against that without"),
}
OBSERVED = {
    "joint": _GIVEN | _CALIBRATED,
    "cn-psl": _GIVEN | _CALIBRATED | _FITTED,
    "pc-psl": _GIVEN | _RAW,
}


def inferred_by(method: str) -> dict[str, Builtin]:
    return INFERRED | HIDDEN | LAGGED if method == "joint" else INFERRED


def rule_file(method: str) -> str:
    """Where a method's rules are, for `shipped`."""
    return f"rules/{method.replace('-', '_')}.psl"
