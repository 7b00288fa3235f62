"""Random DAGs, and tables drawn along them.

With the same DAG and seed, any number of rows comes from the same model.
"""

from jointcausal.simulate.graphs import random_dag
from jointcausal.simulate.realistic import cohort, curved
from jointcausal.simulate.textbook import discrete, lee_hastie, linear_gaussian

__all__ = ["cohort", "curved", "discrete", "lee_hastie", "linear_gaussian", "random_dag"]
