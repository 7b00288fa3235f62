"""The search for the best-scoring DAG over causal orders, and for the DAGs near it."""

from jointcausal.search.ordering.posterior import Posterior, sample
from jointcausal.search.ordering.search import OrderingSearch
from jointcausal.search.ordering.state import Potentials

__all__ = ["OrderingSearch", "Posterior", "Potentials", "sample"]
