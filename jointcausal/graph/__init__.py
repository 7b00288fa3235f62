"""Partially directed graphs on integer positions, and metrics that compare graphs by name."""

from jointcausal.graph.equivalence import equivalence_class, moral_edges
from jointcausal.graph.marked import Mark, MarkedGraph, Reason
from jointcausal.graph.metrics import Comparison, compare, moralize, shd
from jointcausal.graph.orientation import orient

__all__ = [
    "Comparison",
    "Mark",
    "MarkedGraph",
    "Reason",
    "compare",
    "equivalence_class",
    "moral_edges",
    "moralize",
    "orient",
    "shd",
]
