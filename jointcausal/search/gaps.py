"""Drawing the values in a table's gaps from fitted families, given the rest of each row."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jointcausal.arrays import Bools, Floats, Ints
from jointcausal.families.family import Fit
from jointcausal.table.model import Sample

_OVERSHOOT = 0.8  # Adler's over-relaxation, which lets tightly tied gaps move together
_CELLS = 1 << 17  # values whose density is found at once
Density = Callable[[Floats], Floats]  # of [option, row]


class Likelihood(NamedTuple):
    """The fitted families of a DAG, at a table's `values` as they then stand."""

    values: Floats
    interventions: Mapping[int, Bools]
    parents: Sequence[Ints]
    fits: Callable[[int], Fit]

    def of(self, at: int, rows: Ints, families: list[int]) -> Density:
        """Of some families, as a function of one variable. A value that was set is no draw from its family."""
        members = [np.append(self.parents[child], child) for child in families]
        blocks = [self.values[family[:, None], rows] for family in members]

        def density(options: Floats) -> Floats:
            total = np.zeros(options.shape)
            for child, family, block in zip(families, members, blocks, strict=True):
                block = np.tile(block, len(options))
                block[family == at] = options.ravel()
                logs = self.fits(child).log_density(block[-1], block[:-1]).reshape(options.shape)
                is_set = self.interventions.get(child)
                total += logs if is_set is None or child == at else np.where(is_set[rows], 0, logs)
            return total

        return density


class Gaps:
    """A Markov chain over the gaps of a sample. `values` is its table with the present draws."""

    def __init__(self, sample: Sample, values: Floats, random: Generator) -> None:
        table = sample.table
        self.sample, self.values, self._random = sample, values, random
        gaps = {at: np.flatnonzero(np.isnan(column)) for at, column in enumerate(table.values)}
        self.rows = {at: rows for at, rows in gaps.items() if len(rows)}
        self._seen: dict[int, Floats] = {}
        for at, rows in self.rows.items():
            seen = np.delete(table.values[at], rows)
            self._seen[at] = np.sort(seen) if len(seen) else np.zeros(1)
        self._rounded = {at: len(np.unique(seen)) < len(seen) / 2 for at, seen in self._seen.items()}

    def sweep(self, parents: Sequence[Ints], children: Sequence[Ints], fits: Callable[[int], Fit]) -> None:
        """Draw each variable's gaps anew, given all else."""
        likelihood = Likelihood(self.values, self.sample.interventions, parents, fits)
        for at, gaps in self.rows.items():
            levels = int(self.sample.table.levels[at])
            for rows in np.array_split(gaps, -(-len(gaps) * max(levels, 3) // _CELLS)):
                own, below = likelihood.of(at, rows, [at]), likelihood.of(at, rows, children[at].tolist())
                if levels:
                    options = np.broadcast_to(np.arange(float(levels))[:, None], (levels, len(rows)))
                    odds = own(options) + below(options) + self._random.gumbel(size=options.shape)
                    self.values[at, rows] = odds.argmax(axis=0)
                    continue
                fit, now = fits(at), self.values[at, rows]
                if (
                    fit.smooth
                    and not self._rounded[at]
                    and not self.sample.table.variables[at].counted
                    and len(children[at])
                ):
                    proposed, odds = self._nearby(at, now, own, below)
                else:
                    proposed = self._recorded(at, fit.sample(self.values[parents[at][:, None], rows], self._random))
                    odds = np.diff(below(np.array([now, proposed])), axis=0)[0]
                self.values[at, rows] = np.where(odds > -self._random.exponential(size=len(rows)), proposed, now)

    def _nearby(self, at: int, now: Floats, own: Density, below: Density) -> tuple[Floats, Floats]:
        """A step by the Gaussian that fits the density here, and Metropolis and Hastings' log odds for it."""
        seen = self._seen[at]
        step = (seen[-1 - len(seen) // 6] - seen[len(seen) // 6] + 1e-9 * (seen[-1] - seen[0])) / 6

        def gaussian(values: Floats) -> tuple[Floats, Floats, Floats]:
            options = values + step * np.arange(-1, 2)[:, None]
            low, middle, high = own(options) + below(options)
            precision = np.maximum(2 * middle - low - high, 0.02)
            aim = values + (1 + _OVERSHOOT) * step * np.clip((high - low) / (2 * precision), -10, 10)
            return middle, aim, step * np.sqrt((1 - _OVERSHOOT**2) / precision)

        here, aim, spread = gaussian(now)
        noise = self._random.standard_normal(len(now))
        there, back, back_spread = gaussian(proposed := aim + spread * noise)
        odds = there - here + (noise**2 - ((now - back) / back_spread) ** 2) / 2 + np.log(spread / back_spread)
        return proposed, odds

    def _recorded(self, at: int, drawn: Floats) -> Floats:
        """As the column would have recorded them, if it is rounded."""
        seen = self._seen[at]
        if not self._rounded[at] and not self.sample.table.variables[at].counted:
            return drawn
        nearest = seen[((seen[1:] + seen[:-1]) / 2).searchsorted(drawn)]
        return np.where((drawn > seen[-1]) & self.sample.table.variables[at].counted, np.rint(drawn), nearest)
