"""Annealing over causal orders: many short runs from the best DAG so far, whose better parts it takes over."""

import math
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter
from itertools import product

import numpy as np
from numpy.typing import NDArray

from jointcausal import tuning
from jointcausal.arrays import Floats, Ints
from jointcausal.families.model import Model
from jointcausal.graph.pairs import NO_PAIRS, as_pairs, distinct_pairs, is_in, unordered
from jointcausal.knowledge import Constraints
from jointcausal.knowledge.roles import are_given
from jointcausal.search.ordering.candidates import Candidates, both_ways, two_steps
from jointcausal.search.ordering.crew import Crew
from jointcausal.search.ordering.moves import measure, sweep
from jointcausal.search.ordering.objective import NO_RULES, Rules, arrange
from jointcausal.search.ordering.prior import EdgePrior, tally
from jointcausal.search.ordering.recombine import recombine
from jointcausal.search.ordering.state import Chain, Context, Objective, Workspace, as_sets, members
from jointcausal.threads import Job, Outcome

LANES = 4  # runs a round, however many threads there are
_SWEEPS, _COOLING = (4, 2), (0.3, 0.05)
_WORTH_THREADS = 2000  # rows; a fit of fewer is mostly Python, at which threads hinder each other
_LARGE = 400  # variables
_MARGIN = 5.0  # a pair that is within this many nats of entering a family becomes a candidate
_NEWCOMERS = 4  # at most so many a variable, each time
_CELLS = 1 << 19  # of the gains that one job measures


class OrderingSearch:
    """`best` is always a DAG within the constraints. The same seed gives the same one on any number of threads.

    Variables beyond the `seen` ones are hidden causes, which the `constraints` may leave out.
    """

    def __init__(
        self,
        model: Model,
        prior: EdgePrior,
        constraints: Constraints,
        seed: int,
        threads: int,
        deadline: float = math.inf,
    ) -> None:
        scorer = model.scorer
        self.model, self.scorer, self.prior, self.size = model, scorer, prior, len(prior.names)
        self.crew = Crew(scorer, threads, deadline)
        self.random = np.random.default_rng(seed)
        self.seen, self.constraints = prior.seen, constraints
        constraints = constraints.with_hidden(self.size - len(constraints.tiers))
        self.roles = constraints.role_of_each(self.size)
        self.given = are_given(self.roles)
        self.candidates = Candidates(prior.names, constraints.forbidden, constraints.required, self.given)
        self.candidates.admit(as_pairs(list(product(range(self.seen, self.size), range(self.seen)))))
        self.rules, self._settled = NO_RULES, False
        self.tied = NO_PAIRS  # the arcs of hidden causes that are no variables here, and are numbered on from those
        # The variables whose quick gains with each other are by chance those of Gaussians.
        self._lines = (np.diff(scorer.start) == 1) & ~scorer.swaps
        self._lines[: self.seen] &= [basis.atom < 0 for basis in model.bases[: self.seen]]
        self.best = Chain(np.zeros(self.size, np.int64), self._places(constraints), np.zeros(self.size), np.zeros(1))
        # The work that one sweep may take. Only dense graphs reach it, and get shorter runs for it.
        slowness = 1 + scorer.rows[0] / 10_000 if scorer.swaps.any() else 1
        self._budget = max(4e7 / slowness, 6e4 * self.size)
        # numba compiles here, where Ctrl-C can stop it.
        self._refresh()
        measure(self.context(self.best.copy()), 0, np.zeros((0, self.size), np.float32), 0.0, False)

    @property
    def dag(self) -> Ints:
        return self.candidates.arcs(members(self.best.parents))

    @property
    def seen_dag(self) -> Ints:
        """Without the arcs of hidden causes."""
        dag = self.dag
        return dag[dag[:, 0] < self.seen]

    @property
    def hidden_arcs(self) -> Ints:
        dag = self.dag
        return np.vstack([dag[dag[:, 0] >= self.seen], self.tied])

    @property
    def fitting(self) -> bool:
        """Whether some child's scores are fits, which take a hundred times as long as the quick ones."""
        return not self.scorer.exact.all()

    @property
    def is_dear(self) -> bool:
        """Whether some child's scores take time by the row, as fits and counts do."""
        return self.fitting or bool(self.scorer.swaps.any())

    @property
    def is_large(self) -> bool:
        return self.size > _LARGE

    @property
    def is_wide(self) -> bool:
        """Whether it has too many pairs for any but lines and tables to be tried on all."""
        return self.size > tuning.WIDE

    @property
    def pairs(self) -> Ints:
        """The columns with a candidate arc, smaller position first, sorted."""
        first = np.repeat(np.arange(self.size), np.diff(self.slots.first))
        second = self.slots.related[:, 0]
        pairs = np.column_stack([first, second])[(first < second) & (second < self.seen)]
        if not self.given.any():
            return pairs
        arcs = self.candidates.arcs(self.candidates.all_numbers())
        return distinct_pairs(pairs, arcs[self.given[arcs[:, 0]]])

    def settle(self, seeds: Ints, rounds: int = 3) -> None:
        """Find a first DAG, with the pairs in `seeds` among the candidates."""
        self.candidates.admit(both_ways(seeds))
        self.candidates.admit(both_ways(self._near_misses(self.best._replace(place=1 - self.best.place))))
        temperatures = np.array([max(self.scorer.rows[0] / (1000 if self.scorer.swaps.any() else 200), 2), 1.0])
        for turn in range(rounds):
            self.widen(around=turn == rounds - 1)
            self.best = self.run([temperatures])[0]
            self._settled = True

    def widen(self, around: bool = True, afar: bool = True) -> None:
        """Admit the pairs two steps apart, if `around`, and any from `afar` that nearly improve a family."""
        dag = self.dag
        self.candidates.admit(
            both_ways(np.vstack([dag, self._near_misses(self.best) if afar else NO_PAIRS])), self.best.parents
        )
        if around:
            self.candidates.admit(both_ways(two_steps(self.size, dag)))
        self._refresh()

    def steer(self, rules: Rules) -> None:
        self.rules = rules
        self._refresh()

    def reoffer(self, menus: dict[int, list[int]]) -> None:
        """Score these children by other families."""
        for child, families in menus.items():
            self.model.offer(child, families)
        self.candidates.forget(np.array(list(menus), np.int64))

    def adopt(self, dag: Ints) -> None:
        """Go on from another DAG, whose families must have room among the slots."""
        self.best.parents[:] = 0
        self.candidates.admit(dag, self.best.parents)
        numbers = self.candidates.numbers(dag)
        self.best.parents[:] = as_sets(self.size, numbers[numbers >= 0])
        self.best.place[:] = self._order(np.vstack([dag, self.constraints.required]), np.arange(self.size))
        self._refresh()

    def tie(self, tied: Ints, dag: Ints) -> None:
        """Go on from a DAG in which some children share noise. Their scores would be wrong, so their parents stay."""
        self.tied = tied
        self.candidates.pin(np.unique(tied[:, 1]), dag)
        self.adopt(dag)

    def improve(self, rounds: int, movers: Ints | None = None) -> float:
        """By sliding the `movers`, or else all variables. Returns the nats gained."""
        before = self.best.total()
        rows = self.scorer.rows[0]
        # Fits, and the counts of a long table, are too dear for roaming. They follow a search by quicker scores.
        dear = self.fitting or (self.scorer.swaps.any() and rows > tuning.ENOUGH_ROWS)
        hottest = math.log(8 if dear else max(rows / (300 if self.scorer.swaps.any() else 30), 8))
        # Where all variables of a large graph slide, one round seldom builds on another, so they may go at once.
        together = max(rounds, 1) if movers is None and self.is_large else 1
        for _ in range(rounds // together):
            if self.crew.late:
                break
            lanes = LANES * together
            heats = np.exp(math.log(2) + (hottest - math.log(2)) * (np.arange(lanes) + self.random.random()) / lanes)
            schedules = [np.append(np.geomspace(heat, 2, _SWEEPS[self.fitting]), _COOLING) for heat in heats[::-1]]
            for trial in self.run(schedules, movers=movers):
                self.take(trial)
        return self.best.total() - before

    def run(
        self,
        schedules: list[Floats],
        objective: Objective | None = None,
        start: Chain | None = None,
        drawn: Ints | None = None,
        movers: Ints | None = None,
    ) -> list[Chain]:
        """Where copies of the best chain end up after sweeps at these temperatures. `drawn` is by schedule."""
        chains = [(start or self.best).copy() for _ in schedules]
        samples = np.zeros((len(chains), 0, self.size), np.int64) if drawn is None else drawn
        seeds = self.random.integers(1 << 62, size=len(chains))
        movers = np.arange(self.size) if movers is None else movers

        def work(workspace: Workspace, at: int) -> None:
            context = self.context(chains[at], objective, workspace, seeds[at])
            sweep(context, movers, schedules[at], samples[at], int(self._budget * (1 + len(schedules[at]))))

        self.crew.map(work, range(len(chains)))
        return chains

    def by_model(self, work: Callable[[Model, Job], Outcome], jobs: Sequence[Job]) -> list[Outcome]:
        """Each thread has a model of its own, since a model has one scratch."""
        if self.model.table.rows < _WORTH_THREADS:
            return [work(self.model, job) for job in jobs]
        return self.crew.map(lambda own, job: work(self.model.using(own.scratch), job), jobs, hurry=False)

    def take(self, trial: Chain) -> None:
        """Keep the better parts of `trial` and the best chain."""
        if trial.total() > self.best.total() - 1e-3:  # also on a tie, to drift among equivalent DAGs
            self.best, trial = trial, self.best
        seed = int(self.random.integers(1 << 62))
        recombine(self.context(self.best, seed=seed), trial, self.best.parents ^ trial.parents)

    def revalue(self, chain: Chain) -> Chain:
        """The chain, with its values under the present objective."""
        sweep(self.context(chain), np.zeros(0, np.int64), np.zeros(0), np.zeros((0, self.size), np.int64), 0)
        return chain

    def gains(self, pairs: Ints) -> Floats:
        """The nats, net of the prior, that each pair's arc brings to the best DAG or would bring in its order."""
        arcs = np.where((np.diff(self.best.place[pairs]) > 0), pairs, pairs[:, ::-1])
        found = np.empty(len(arcs))

        by_child = np.argsort(arcs[:, 1], kind="stable")
        children = arcs[by_child, 1]

        def work(workspace: Workspace, first: int) -> None:
            mine, gains = (
                by_child[slice(*children.searchsorted([first, first + self._step]))],
                self._blank(first, np.nan),
            )
            cells = arcs[mine, 1] - first, arcs[mine, 0]
            gains[cells] = -np.inf
            measure(self.context(self.best, workspace=workspace), first, gains, self.prior.cost - _MARGIN, False)
            found[mine] = gains[cells]

        self.crew.map(work, range(0, self.size, self._step), hurry=False)
        # A misfit can make a gain seem larger than all that either column has to tell.
        return np.minimum(found, self.scorer.worth[arcs].min(axis=1)) - self.prior.costs(arcs[:, 0], arcs[:, 1])

    def context(
        self,
        chain: Chain,
        objective: Objective | None = None,
        workspace: Workspace | None = None,
        seed: int = 0,
    ) -> Context:
        objective = objective or self.objective
        return Context(
            self.scorer,
            self.slots,
            objective,
            workspace or self.crew.workspaces[0],
            chain,
            np.empty(len(objective.constant)),
            np.array([seed], np.uint64),
            np.zeros(1, np.int64),
            tuning.REACH[self.is_dear],
            self.crew.stop,
        )

    def _refresh(self) -> None:
        self.prior.follow(self.dag, self.rules.favour(self.size))
        self.slots = self.candidates.slots()
        self.objective = arrange(self.candidates, self.prior, self.rules)
        self.revalue(self.best)

    @property
    def _step(self) -> int:
        threads = len(self.crew.workspaces)
        jobs = threads * (6 if threads > 1 and self.scorer.rows[0] > tuning.ENOUGH_ROWS / 4 else 1)  # to even them out
        return max(min(_CELLS // self.size, -(-self.size // jobs)), 1)

    def _blank(self, first: int, gain: float) -> NDArray[np.float32]:
        return np.full((min(self._step, self.size - first), self.size), gain, np.float32)

    def _measure(self, workspace: Workspace, chain: Chain, first: int) -> NDArray[np.float32]:
        gains = self._blank(first, -np.inf)
        measure(self.context(chain, workspace=workspace), first, gains, math.inf, self.is_wide)
        return gains

    def _near_misses(self, chain: Chain) -> Ints:
        """Pairs that are no candidates yet, best first. A right DAG leaves a variable no tie to earlier ones."""
        dag = self.dag
        guessed = dag[~self.scorer.exact[dag[:, 1]]]

        def work(workspace: Workspace, first: int) -> tuple[Ints, Floats, Ints]:
            doubted = gains = self._measure(workspace, chain, first)
            end = first + len(gains)
            if not (self.is_wide or (exact := self.scorer.exact[first:end, None]).all()):
                # Had a guess at a large gain been right, the pair would be an edge.
                doubted = np.where(exact, gains, gains.clip(None, np.float32(self.prior.cost - tuning.SLACK)))
                parent, child = guessed[slice(*guessed[:, 1].searchsorted([first, end]))].T
                doubted[child - first, parent] = gains[child - first, parent]
            counts = tally(doubted, self.candidates.barred(first, end), self._lines[: self.seen], first)
            self.rules.add_appeal(gains, first)
            row, other = np.divmod(np.flatnonzero(gains > np.float32(self.prior.cost - _MARGIN)), self.size)
            lacking = self.candidates.lacks(np.column_stack([other, row + first]))
            row, other = row[lacking], other[lacking]
            net = (gains[row, other] - self.prior.costs(other, row + first)).round(2)
            order = np.lexsort((-net, row))
            rank = np.arange(len(order)) - np.searchsorted(row[order], row[order])
            order = order[(rank < _NEWCOMERS) & (net[order] > -_MARGIN)]
            return np.column_stack([other[order], row[order] + first]), net[order], counts[None]

        pairs, nets, counts = map(
            np.concatenate, zip(*self.crew.map(work, range(0, self.size, self._step)), strict=True)
        )
        if chain is self.best and self._settled:
            every, lined = counts.sum(axis=0)
            if not self.fitting and 2 * lined.sum() > every.sum():
                self.prior.allow_for_faint(lined)
            dag, spare = self.seen_dag, self.pairs
            self.prior.expect(every, len(dag), self.rules.blanket(spare[~is_in(spare, unordered(dag))]))
        return pairs[np.argsort(-nets, kind="stable")]

    def _places(self, constraints: Constraints) -> Floats:
        """A random order that follows the tiers and the required edges."""
        return self._order(constraints.required, np.lexsort((self.random.random(self.size), constraints.tiers)))

    def _order(self, arcs: Ints, wished: Ints) -> Floats:
        hidden_first = [*range(self.seen, self.size), *wished.tolist()]
        sorter: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(hidden_first, ()))
        for parent, child in arcs.tolist():
            sorter.add(child, parent)
        return (np.argsort(list(sorter.static_order())) + 0.5) / self.size
