"""Partially directed graphs on integer positions, and metrics that compare graphs by name."""

from jointcausal.graph.equivalence import equivalence_class, moral_edges
from jointcausal.graph.metrics import Comparison, compare, moralize, shd
from jointcausal.graph.orientation import orient
from jointcausal.graph.pdag import Pdag, Reason

__all__ = [
    "Comparison",
    "Pdag",
    "Reason",
    "compare",
    "equivalence_class",
    "moral_edges",
    "moralize",
    "orient",
    "shd",
]
