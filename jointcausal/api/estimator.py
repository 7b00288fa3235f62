"""`discover` as a scikit-learn estimator, with the attribute names of pgmpy's learners."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted

from jointcausal.api.discovery import discover
from jointcausal.api.held_out import log_likelihood
from jointcausal.errors import DataWarning, InputError
from jointcausal.table.sources import as_frame


class CausalDiscovery(BaseEstimator):
    """Takes the options of `discover`, and in `options` those that only some methods have.

    After `fit`:
    result_            the whole `Result`
    causal_graph_      pgmpy's PDAG
    adjacency_matrix_  0/1 DataFrame: row causes column, and an undirected edge sets both cells
    n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        method: str = "joint",
        *,
        types: Any = None,
        missing: Any = None,
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
        lags: int | None = None,
        censored: Any = None,
        knowledge: Any = None,
        rules: Any = None,
        extra_rules: Any = None,
        facts: Any = None,
        alpha: float = 0.01,
        max_depth: int | None = None,
        test: Any = None,
        moral_graph: Any = None,
        around: Any = None,
        linear: bool = False,
        hidden: bool = True,
        seed: int = 0,
        n_jobs: int = -1,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.types = types
        self.missing = missing
        self.weights = weights
        self.groups = groups
        self.time = time
        self.lags = lags
        self.censored = censored
        self.knowledge = knowledge
        self.rules = rules
        self.extra_rules = extra_rules
        self.facts = facts
        self.alpha = alpha
        self.max_depth = max_depth
        self.test = test
        self.moral_graph = moral_graph
        self.around = around
        self.linear = linear
        self.hidden = hidden
        self.seed = seed
        self.n_jobs = n_jobs
        self.time_limit = time_limit
        self.options = options

    def fit(self, X: Any, y: None = None, interventions: Any = None) -> Self:
        """Learn the graph of the table `X`. `y` is unused, as in every unsupervised estimator."""
        settings, self._frame = self.get_params(deep=False), as_frame(self._checked(X, fitting=True), 0)
        options = settings.pop("options") or {}
        self.result_ = discover(self._frame, interventions=interventions, **settings, **options)
        self.adjacency_matrix_ = self.result_.matrix()
        self.n_features_in_ = self._frame.shape[1]
        self.feature_names_in_ = np.fromiter(self._frame.columns, object)
        self.__dict__.pop("causal_graph_", None)
        return self

    def score(self, X: Any, y: None = None) -> float:
        """The mean log-likelihood of new rows, each taken by itself. Higher is better."""
        check_is_fitted(self)
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            new = as_frame(self._checked(X, fitting=False), 1)
            return log_likelihood(self.result_, self._frame, new, self.types, self.missing)

    def _checked(self, X: Any, fitting: bool) -> Any:
        """An array of numbers gets scikit-learn's checks and messages. Words, frames and files have our own."""
        if hasattr(X, "columns") or hasattr(X, "to_df") or isinstance(X, str | PathLike):
            return X
        if not issparse(X) and any(isinstance(cell, str) for cell in np.asarray(X, object)[:100].flat):
            return X
        least = 2 if fitting else 1
        X = check_array(X, True, ensure_all_finite="allow-nan", ensure_min_samples=least, ensure_min_features=least)
        if not fitting and X.shape[1] != self.n_features_in_:
            name, count = type(self).__name__, self.n_features_in_
            raise InputError(f"X has {X.shape[1]} features, but {name} is expecting {count} features as input.")
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @cached_property
    def causal_graph_(self) -> Any:
        return self.result_.to_pgmpy()  # on first use, since pgmpy takes seconds to import
