"""A table's variables with the families that suit them, and which of those each is scored by just now."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jointcausal import tuning
from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.compiled.bits import pack
from jointcausal.compiled.decorators import callback
from jointcausal.compiled.reference import referring
from jointcausal.families.choice import best_of, run_kernel
from jointcausal.families.count import Count
from jointcausal.families.design import PSEUDO_ROWS, draw_up, regimes
from jointcausal.families.family import Child, Family, Fit
from jointcausal.families.hazard import Hazard
from jointcausal.families.hurdle import PARTS, Hurdle
from jointcausal.families.linear import Linear
from jointcausal.families.logit import Logit
from jointcausal.families.measurement import OWN, RANKED, RAW, Measurement
from jointcausal.families.ordinal import Ordinal
from jointcausal.families.predictor import Parents
from jointcausal.families.state import KERNEL, OUTCOMES, Scorer, Scratch, new_scratch
from jointcausal.families.table import FullTable, priors
from jointcausal.stats.counts import encode
from jointcausal.stats.covariances import Covariances
from jointcausal.stats.moments import blocks
from jointcausal.stats.view import View
from jointcausal.threads import each

# The first two are quick enough for the search to roam with. Of two that score the same, the later is chosen.
FAMILIES: tuple[Family, ...] = (
    Linear(),
    FullTable(),
    Logit(),
    Ordinal(),
    Measurement(RANKED),
    Measurement(RAW),
    Measurement(OWN),
    Hurdle(),
    Count(),
    Hazard(),
)
LINEAR, TABLE, LOGIT, _, _, _, MEASUREMENT = range(7)
_KINDS: list[Any] = []  # numba's types of a scorer and a scratch, which are the same for every table


class Model:
    """For a view without gaps. Without `bends`, parents act by straight lines and noise is Gaussian.

    Each row counts for `unit` rows.
    """

    def __init__(self, view: View, interventions: Mapping[int, Bools], bends: bool = True, unit: float = 1.0) -> None:
        self.view, self.table, self.bends, unit = view, view.source, bends, max(round(32 * unit), 1) / 32
        size, (regime, masks), start = view.size, regimes(view.size, view.rows, interventions), blocks(view)
        drawing, codes, rows = (
            draw_up(view, regime, masks.astype(float) * unit, bends),
            encode(self.table),
            unit * masks.sum(axis=1),
        )
        self.bases = drawing.bases
        self.scorer = Scorer(
            kernel=np.zeros(size, np.int64),
            offered=np.zeros(size, np.int64),
            exact=np.ones(size, np.bool_),
            swaps=np.zeros(size, np.bool_),
            entries=np.zeros((size, len(FAMILIES), OUTCOMES + 1), np.int64),
            starts=np.zeros((size, len(FAMILIES), PSEUDO_ROWS)),
            bases=np.zeros((size, len(FAMILIES))),
            parts=np.zeros(len(PARTS), np.int64),
            unit=unit,
            regime=regime,
            rows=rows,
            charge=tuning.CHARGE * np.log(np.maximum(rows, 2)),
            masks=pack(masks),
            covariances=Covariances.of(view, masks),
            start=start,
            worth=unit * np.array(list(each(self.table.information, range(size), view.rows))),
            codes=codes,
            priors=priors(codes, unit),
            design=drawing.design,
        )
        self.scratch = new_scratch(self.scorer)
        _KINDS[:] = _KINDS or [referring(self.scorer), referring(self.scratch)]
        self.children = [
            Child(at, variable, self.bases[at], self.scorer, drawing.units[at], view.reading.lined[at])
            for at, variable in enumerate(self.table.variables)
        ]
        self.suited = [self._enter(child) for child in self.children]
        for at, tabled in enumerate(self._tabled()):
            self.offer(at, [TABLE if tabled else LINEAR])

    def by_lines(self, covariance: Floats, rows: float) -> "Model":
        """One that scores by straight lines alone, from this covariance as it then stands.

        Columns beyond its own are further variables, which have no rows.
        """
        model, old = copy(self), self.scorer
        extra = len(covariance) - old.start[-1]
        size, zeros = len(old.regime) + extra, np.zeros(len(old.regime) + extra, np.int64)
        model.scorer = old._replace(
            kernel=zeros.copy(),
            offered=zeros.copy(),
            exact=np.ones(size, np.bool_),
            swaps=np.zeros(size, np.bool_),
            entries=np.pad(old.entries, ((0, extra), (0, 0), (0, 0)), "edge"),
            bases=np.zeros((size, len(FAMILIES))),
            regime=zeros,
            rows=np.array([rows], float),
            charge=np.array([tuning.CHARGE * math.log(max(rows, 2))]),
            covariances=Covariances.of_all_rows(covariance),
            start=np.append(old.start, old.start[-1] + 1 + np.arange(extra)),
            worth=np.append(old.worth * rows / old.rows[0], np.full(extra, np.inf)),
        )
        model.scratch = new_scratch(model.scorer)
        for at in range(size):
            model.offer(at, [LINEAR])
        return model

    def using(self, scratch: Scratch) -> "Model":
        model = object.__new__(Model)
        vars(model).update(vars(self), scratch=scratch)
        return model

    def offered(self, child: int) -> list[int]:
        return [family for family in range(len(FAMILIES)) if self.scorer.offered[child] >> family & 1]

    def offer(self, child: int, families: Iterable[int]) -> None:
        """From now on, score the child by the best of these."""
        scorer, (first, *rest) = self.scorer, sorted(set(families))
        scorer.offered[child] = sum(1 << family for family in (first, *rest))
        scorer.exact[child] = FAMILIES[first].exact and not rest
        scorer.swaps[child] = first == TABLE
        scorer.kernel[child] = scorer.entries[child, first, KERNEL] if scorer.exact[child] else _address(best_of)

    def score(
        self, child: int, family: int, parents: ArrayLike, others: ArrayLike = (), scratch: Scratch | None = None
    ) -> float:
        """By one family. Its screen of the `others` is left in the scratch's gains."""
        score = self.run(FAMILIES[family].kernel, child, family, parents, others, scratch or self.scratch)
        return self.scorer.bases[child, family] + score if score == score else -math.inf

    def suiting(self, child: int, parents: Any) -> list[int]:
        """The families that are likelihoods of a child with these parents, as far as there are any."""
        suited = self.suited[child]
        return suited if self.table.levels[list(parents)].all() else [at for at in suited if at != TABLE] or suited

    def best(self, child: int, parents: Any, scratch: Scratch | None = None) -> tuple[float, int]:
        """The highest score among those, and its family."""
        among = self.suiting(child, parents)
        return max((round(self.score(child, family, parents, (), scratch), 2), family) for family in among)

    def choose(self, child: int, parents: Any, scratch: Scratch | None = None) -> int:
        among = self.suiting(child, parents)
        return among[0] if len(among) == 1 else self.best(child, parents, scratch)[1]

    def fit(self, child: int, family: int, parents: ArrayLike) -> Fit:
        positions = np.asarray(parents, np.int64)

        def run(kernel: Callable[..., float]) -> Scratch:
            self.run(kernel, child, family, positions, (), self.scratch)
            return self.scratch

        members = Parents(positions, [self.bases[at] for at in positions], self.scorer.design.start[positions])
        return FAMILIES[family].fit(self.children[child], members, run)

    def fits(self, parents: Sequence[Ints]) -> Callable[[int], Fit]:
        """Each child's best family with these parents, fitted when it is first asked for."""
        return cache(lambda child: self.fit(child, self.choose(child, parents[child]), parents[child]))

    def is_straight(self, child: int) -> bool:
        """Whether it is a measurement that is scored by lines alone."""
        return self.offered(child) == [LINEAR] and not self.table.levels[child]

    def run(
        self, kernel: Callable[..., float], child: int, family: int, parents: Any, others: Any, scratch: Scratch
    ) -> float:
        """Any kernel, with the entry of this family."""
        scratch.family[0], scratch.gains[: len(others)], scratch.losses[:] = family, 0, 0
        scratch.parents[: len(parents)], scratch.others[: len(others)] = parents, others
        return run_kernel(_address(kernel), self.scorer, scratch, child, len(parents), len(others))

    def _enter(self, child: Child) -> list[int]:
        """Tell the kernels of each family that suits the child. Returns those that are likelihoods of it."""
        scorer, at, suited, null = self.scorer, child.position, [], 0.0
        few = scorer.rows[scorer.regime[at]] < 5  # it was set in nearly all of the rows
        for number, family in enumerate(FAMILIES):
            if not family.suits(child) or (few and not family.exact):
                continue
            entry = family.entry(child)
            extras, bends = len(entry.start) - entry.predictors, family.bends and self.bends
            kernel = _address(family.kernel)
            row = kernel, entry.rows, family.exact, bends, entry.variant, entry.predictors, extras, entry.outcomes
            scorer.entries[at, number], scorer.starts[at, number, : len(entry.start)] = row, entry.start
            if isinstance(family, Hurdle):
                scorer.parts[:] = list(map(_address, PARTS))
            if entry.base is None:
                null = null or self.score(at, TABLE, ())
            scorer.bases[at, number] = null - self.score(at, number, ()) if entry.base is None else entry.base
            suited.append(number)
        return suited[1:] or suited

    def _tabled(self) -> Bools:
        """The categories that no line is clearly tied to. Lines would be quick for them too, but worse."""
        view, scorer = self.view, self.scorer
        lines, tabled = scorer.start[:-1][view.levels == 0], view.levels > 0
        if len(lines) and tabled.any():
            bands = (scorer.covariances.whole[some] ** 2 for some in np.array_split(lines, 1 + len(lines) // 512))
            squares = np.max([np.add.reduceat(band, scorer.start[:-1], axis=1).max(axis=0) for band in bands], axis=0)
            tabled &= (
                scorer.rows[0] * squares / 2 < scorer.charge[0] * np.diff(scorer.start) + 2 * math.log(view.size) + 3
            )
        return tabled


@cache
def _address(kernel: Callable[..., float]) -> int:
    return callback(kernel, *_KINDS).address
