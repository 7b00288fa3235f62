"""Where each inferred atom stands among the variables of a ground program."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jointcausal.arrays import Floats, Ints
from jointcausal.graph.pairs import is_in, with_reverses


class Roles(NamedTuple):
    """One number for each pair (a, b), for Adj(a, b), Causes(a, b) and Causes(b, a)."""

    adjacent: np.ndarray
    forward: np.ndarray
    backward: np.ndarray

    @property
    def causes(self) -> np.ndarray:
        """By the layout's `arcs`."""
        return np.concatenate([self.forward, self.backward])

    def joined(self) -> Floats:
        """By variable."""
        return np.concatenate(self).astype(float)


@dataclass(frozen=True, eq=False)
class Layout:
    """`pairs` are distinct, with the smaller position first. The atoms of any other pair are 0."""

    pairs: Ints

    @cached_property
    def arcs(self) -> Ints:
        return with_reverses(self.pairs)

    def split(self, by_variable: np.ndarray) -> Roles:
        return Roles(*by_variable.reshape(len(Roles._fields), -1))

    def of_arcs(self, by_arc: np.ndarray) -> Roles:
        """An edge is as much there as its two arcs together."""
        forward, backward = by_arc.reshape(2, -1)
        return Roles(forward + backward, forward, backward)

    def of_dag(self, dag: Ints) -> Roles:
        return self.of_arcs(is_in(self.arcs, dag))

    def locate(self, variables: np.ndarray) -> tuple[Ints, Ints]:
        """The role of each variable, as a position in `Roles`, and its pair."""
        return np.divmod(variables.astype(np.int64), max(len(self.pairs), 1))

    def arcs_behind(self, variables: np.ndarray) -> tuple[Ints, Ints]:
        """In a DAG, each variable is a sum of arcs. For each of those: its place in `variables`, and in `arcs`."""
        role, pair = self.locate(variables)
        forward, backward = np.flatnonzero(role != 2), np.flatnonzero(role != 1)
        return np.append(forward, backward), np.append(pair[forward], pair[backward] + len(self.pairs))

    def variables_of(self, arcs: Ints) -> Ints:
        """The Causes atom of each of these places in `arcs`."""
        return arcs + len(self.pairs)

    def reverse(self, by_arc: np.ndarray) -> np.ndarray:
        """For each arc, what its reverse has."""
        return np.roll(by_arc, len(self.pairs))
