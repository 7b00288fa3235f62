"""Lee and Hastie's (2015) mixed graphical model, whose edges estimate the moral graph."""

from jointcausal.search.mgm.fitting import Estimate, Lambdas, estimate, moral_graph
from jointcausal.search.mgm.screening import screen

__all__ = ["Estimate", "Lambdas", "estimate", "moral_graph", "screen"]
