"""Refusing a table in which a variable has more parents than the search can hold."""

import numpy as np

from jointcausal.errors import InputError
from jointcausal.search.ordering.search import OrderingSearch
from jointcausal.search.ordering.state import SLOTS


def refuse_crowded(search: OrderingSearch) -> None:
    """A parent for which there is no room would be lost, or come out as a child."""
    dag, scorer, names = search.dag, search.scorer, search.prior.names
    covariance, start = scorer.covariances.whole, scorer.start
    owner = np.repeat(np.arange(search.size), np.diff(start))
    for child in np.flatnonzero(np.bincount(dag[:, 1], minlength=search.size) == SLOTS).tolist():
        given, own = np.isin(owner, dag[dag[:, 1] == child, 0]), start[child]
        slopes = np.linalg.lstsq(covariance[np.ix_(given, given)], covariance[given], rcond=None)[0]
        left = np.maximum(covariance.diagonal() - np.vecdot(slopes.T, covariance[given].T), 1e-9)
        partial = (covariance[own] - covariance[own, given] @ slopes) ** 2 / (left * left[own])
        # A true child says less of it once its parents are known, and a further parent says more.
        plain = covariance[own] ** 2 * np.isin(owner, dag[dag[:, 0] == child, 1])
        nats = scorer.rows[0] / 2 * np.where(given | (owner == child), 0, partial - plain)
        if nats.max() > 2 * (search.prior.cost + scorer.charge[0]):
            raise InputError(
                f"{names[child]!r} has more than {SLOTS} direct causes, which is the limit of the default method: "
                f"{names[owner[nats.argmax()]]!r} seems to be another. Combine or leave out some of them."
            )
