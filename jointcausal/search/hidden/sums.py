"""Weighted sums of the expanded columns, such as a family's noise, and their covariances."""

import numpy as np

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.decorators import as_int, lean
from jointcausal.stats.covariances import Covariances, gather
from jointcausal.stats.moments import append_block, factorise, solve_upper

Rows = tuple[int, int]  # some sums in a row: the first, and the one after the last
NO_ROWS = (0, 0)


class Sums:
    """Sum k has the terms `first[k]:first[k + 1]`. The first sums are the columns themselves."""

    def __init__(self, covariances: Covariances) -> None:
        self._covariances, self._count = covariances, len(covariances.variances)
        self._first, self._columns = np.arange(self._count + 1), np.arange(self._count)
        self._weights, self._spread = np.ones(self._count), np.zeros((2, self._count))
        self._places = np.full((2, self._count), -1)

    def gram(self, parts: list[Rows], regime: int) -> tuple[Floats, Ints]:
        """The covariance of the sums in these parts, and where each part starts in it."""
        sums, start = [at for part in parts for at in range(*part)], [0]
        for first, end in parts:
            start.append(start[-1] + end - first)
        gram, terms = np.zeros((len(sums), len(sums))), (self._first, self._columns, self._weights)
        _gram(self._covariances, regime, *terms, np.array(sums, np.int64), self._places, self._spread, gram)
        return gram, np.array(start)

    def add_left(self, parts: list[Rows], gram: Floats, start: Ints, given: Bools, taken: int) -> Rows:
        """Regress the last part on those `given`, and keep it less the share of the first `taken` parts."""
        sums, first = np.array([at for part in parts for at in range(*part)], np.int64), self._count
        self._count += parts[-1][1] - parts[-1][0]
        if self._count >= len(self._first):
            self._first = np.pad(self._first, (0, self._count))
        if (most := self._first[first] + (self._count - first) * self._spread.shape[1]) > len(self._columns):
            self._columns, self._weights = np.pad(self._columns, (0, most)), np.pad(self._weights, (0, most))
        room = self._places, np.empty(len(sums), np.int64), np.empty_like(gram)
        _add_left(self._first, self._columns, self._weights, first, sums, gram, start, given, taken, *room)
        return first, self._count


@lean
def _gram(
    covariances: Covariances,
    regime: int,
    first: Ints,
    columns: Ints,
    weights: Floats,
    sums: Ints,
    places: Ints,
    spread: Floats,
    gram: Floats,
) -> None:
    """`places[0]` is -1 before and after."""
    place, used, count, row, mixed = places[0], places[1], as_int(0), spread[0], spread[1]
    for own in sums:
        for term in range(first[own], first[own + 1]):
            if place[columns[term]] < 0:
                place[columns[term]], used[count], count = count, columns[term], count + 1
    for i in range(len(sums)):
        for at in range(count):
            mixed[at] = 0.0
        for term in range(first[sums[i]], first[sums[i] + 1]):
            gather(covariances, regime, columns[term], used, as_int(0), count, row)
            for at in range(count):
                mixed[at] += weights[term] * row[at]
        for j in range(i + 1):
            for term in range(first[sums[j]], first[sums[j] + 1]):
                gram[i, j] += weights[term] * mixed[place[columns[term]]]
            gram[j, i] = gram[i, j]
    for at in range(count):
        place[used[at]] = -1


@lean
def _add_left(
    first: Ints,
    columns: Ints,
    weights: Floats,
    new: int,
    sums: Ints,
    gram: Floats,
    start: Ints,
    given: Bools,
    taken: int,
    places: Ints,
    chosen: Ints,
    factor: Floats,
) -> None:
    place, count = places[0], as_int(0)
    for part in range(len(given)):
        count = append_block(start, as_int(part), chosen, count) if given[part] else count
    end = append_block(start, as_int(len(given)), chosen, count)
    factorise(gram, chosen, as_int(0), end, factor)
    for row in range(count, end):
        slopes, terms = factor[row], first[new]
        solve_upper(factor, slopes, count)
        for at in range(count + 1):
            source, slope = (sums[chosen[at]], -slopes[at]) if at < count else (sums[chosen[row]], 1.0)
            for term in range(first[source], first[source + 1] if at == count or chosen[at] < start[taken] else 0):
                if place[columns[term]] < 0:
                    place[columns[term]], columns[terms], weights[terms] = terms, columns[term], 0.0
                    terms += 1
                weights[place[columns[term]]] += slope * weights[term]
        for term in range(first[new], terms):
            place[columns[term]] = -1
        new += 1
        first[new] = terms
