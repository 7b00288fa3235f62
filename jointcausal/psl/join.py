"""Relational joins over integer columns, in an order that follows the data and in batches of bounded size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from jointcausal.psl.facts import Relation
from jointcausal.psl.index import Index

BATCH = 1 << 15  # rows; a batch and its temporaries stay in the processor's cache
_SAMPLE = 1 << 13


@dataclass(frozen=True)
class Bindings:
    """A table with one column of constants for each variable."""

    columns: dict[str, np.ndarray]
    count: int

    def take(self, rows: np.ndarray) -> "Bindings":
        return Bindings({name: column[rows] for name, column in self.columns.items()}, len(rows))


@dataclass(frozen=True, eq=False)
class Pattern:
    """A relation whose columns bind distinct variables."""

    relation: Relation
    variables: tuple[str, ...]

    def probe(self, bindings: Bindings) -> tuple[Index, np.ndarray]:
        """The group of matching rows for each binding."""
        shared = tuple(i for i, name in enumerate(self.variables) if name in bindings.columns)
        index = self.relation.index(shared)
        return index, index.groups([bindings.columns[self.variables[i]] for i in shared], bindings.count)

    def extend(self, bindings: Bindings, owners: np.ndarray, rows: np.ndarray) -> Bindings:
        extended = bindings.take(owners)
        for name, column in zip(self.variables, self.relation.columns, strict=True):
            if name not in extended.columns:
                extended.columns[name] = column[rows]
        return extended


@dataclass(frozen=True, eq=False)
class Condition:
    """A test that is applied as soon as its variables are bound."""

    variables: tuple[str, ...]
    holds: Callable[[Bindings], np.ndarray]


class Join:
    """The bindings that match every pattern and meet every condition.

    Making one runs the join on a thinned sample, each time adding the pattern that gives the fewest rows.
    That fixes the order and estimates `work`, the rows to visit. `sample` stands for `scale` times as many
    bindings, and is the whole answer when the scale is 1.
    """

    def __init__(self, patterns: Sequence[Pattern], conditions: Sequence[Condition] = ()) -> None:
        self.steps: list[tuple[Pattern, list[Condition]]] = []
        self.sample, self.scale, self.work = Bindings({}, 1), 1.0, 0.0
        waiting, untested = list(patterns), list(conditions)
        while waiting or not self.steps:
            pattern = min(waiting, key=self._fan_out) if waiting else _NOTHING
            waiting = [other for other in waiting if other is not pattern]
            self._sample_with(pattern)
            bound = self.sample.columns.keys()
            ready = [_membership(p) for p in waiting if p.variables and bound >= set(p.variables)]
            waiting = [p for p in waiting if not (p.variables and bound >= set(p.variables))]
            ready += [c for c in untested if bound >= set(c.variables)]
            untested = [c for c in untested if c not in ready]
            self.steps.append((pattern, ready))
            self.sample = _passing(self.sample, ready)

    def batches(self) -> Iterator[Bindings]:
        return iter([self.sample]) if self.scale == 1 else self._run(Bindings({}, 1), 0)

    def _fan_out(self, pattern: Pattern) -> float:
        """The rows that joining the sample would give, plus a typical group for when the sample runs dry."""
        if not self.steps:
            return len(pattern.relation)
        index, groups = pattern.probe(self.sample)
        return index.sizes[groups].sum() + len(pattern.relation) / max(int(np.count_nonzero(index.sizes)), 1)

    def _sample_with(self, pattern: Pattern) -> None:
        index, groups = pattern.probe(self.sample)
        ends = np.cumsum(index.sizes[groups])
        total = int(ends[-1]) if len(ends) else 0
        self.work += total * self.scale
        if total <= (BATCH if self.scale == 1 else _SAMPLE):
            self.sample = pattern.extend(self.sample, *index.members(groups))
            return
        picks = np.sort(np.random.default_rng(0).integers(total, size=_SAMPLE))
        owners = np.searchsorted(ends, picks, side="right")
        group = groups[owners]
        rows = index.order[index.starts[group] + index.sizes[group] - (ends[owners] - picks)]
        self.sample = pattern.extend(self.sample, owners, rows)
        self.scale = min(self.scale * total / _SAMPLE, 1e15)  # finite, and far past any limit

    def _run(self, bindings: Bindings, step: int) -> Iterator[Bindings]:
        if step == len(self.steps):
            yield bindings
            return
        pattern, conditions = self.steps[step]
        index, groups = pattern.probe(bindings)
        for start, stop in spans(index.sizes[groups]):
            owners, rows = index.members(groups[start:stop])
            for at in range(0, len(rows), 2 * BATCH):  # one group may be larger than a batch
                piece = slice(at, at + 2 * BATCH)
                extended = pattern.extend(bindings, owners[piece] + start, rows[piece])
                yield from self._run(_passing(extended, conditions), step + 1)


def spans(sizes: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cut a sequence into runs whose sizes add up to about a batch."""
    ends = np.cumsum(sizes)
    cuts = np.flatnonzero(np.diff(ends // BATCH)) + 1
    return zip([0, *cuts], [*cuts, len(sizes)], strict=True)


_NOTHING = Pattern(Relation([], np.ones(1), np.full(1, -1), 1), ())  # one row that binds no variable


def _membership(pattern: Pattern) -> Condition:
    return Condition(
        pattern.variables,
        lambda bindings: pattern.relation.find([bindings.columns[name] for name in pattern.variables]) >= 0,
    )


def _passing(bindings: Bindings, conditions: Sequence[Condition]) -> Bindings:
    for condition in conditions:
        holds = condition.holds(bindings)
        if not holds.all():
            bindings = bindings.take(np.flatnonzero(holds))
    return bindings
