"""What a method is given and what it gives back. Variables are positions in `Table.names` throughout."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from jointcausal.arrays import Bools, Ints
from jointcausal.graph import MarkedGraph
from jointcausal.graph.pairs import NO_PAIRS
from jointcausal.knowledge import Constraints
from jointcausal.knowledge.roles import are_given
from jointcausal.stats.view import View, view_of
from jointcausal.table import Table
from jointcausal.table.columns import RESCALED
from jointcausal.table.sampling import Sampling

DRAWS = 48  # plausible DAGs that findings keep; so many bits fit in any reader's JSON number
NEAR_MISS = 0.05  # the least confidence at which an absent edge is reported
_NONE = np.zeros(0, np.int64)
UserTest = Callable[[str, str, list[str]], float]


@dataclass(frozen=True)
class RuleText:
    """Rules not yet parsed, and what to call them in an error."""

    text: str
    source: str


@dataclass(frozen=True, eq=False)
class Problem:
    """One call of `discover`, checked and put into numbers."""

    table: Table
    constraints: Constraints
    rules: RuleText | None = None  # in place of the method's own
    extra_rules: RuleText | None = None
    facts: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # as read; the rules settle each arity
    set_aside: tuple[str, ...] = ()  # columns that rules and facts may name, though they get no edges
    passed_over: int = 0  # how many of those were looked at, and found to lie far from the columns of interest
    interventions: Mapping[int, Bools] = field(default_factory=dict)  # the rows in which a variable was set
    sampling: Sampling = field(default_factory=Sampling)
    origins: Ints = field(default_factory=lambda: _NONE)  # once unrolled: the column of each lagged variable, else -1
    timeless: bool = False  # whether the rows are whole groups, of which rules on Lagged say nothing
    alpha: float = 0.01
    max_depth: int | None = None
    test: str | UserTest | None = None
    moral_graph: Ints | None = None  # (m, 2), smaller position first
    options: Mapping[str, object] = field(default_factory=dict)  # those that only some methods take
    seed: int = 0
    threads: int = 1
    deadline: float = math.inf  # on the clock of time.monotonic
    progress: Callable[[str], None] = lambda stage: None

    @cached_property
    def columns(self) -> int:
        """How many of the variables are columns. Those of an unrolled table that are not come last."""
        return self.table.size - int(are_given(self.constraints.roles).sum())

    def plain_portraits(self) -> list[tuple[str, str, str]]:
        """As in `Findings`, for a method that chooses no families."""
        return [(self.view.kind(at), "", RESCALED * flag) for at, flag in enumerate(self.view.reading.scaled.tolist())]

    @cached_property
    def view(self) -> View:
        return view_of(self.table)


@dataclass(frozen=True, eq=False)
class Findings:
    """A graph, and the evidence from which each present or absent edge is explained.

    Every frame has integer columns `a` and `b`, with a < b in the first three, and besides them:

    pairs   each edge and each pair that was considered: `confidence` (that they are adjacent), `forward` and
            `backward` (that the class directs it a -> b, b -> a), `gain` (nats of penalised log-likelihood
            that the edge brings or would bring). What a method does not measure is NaN.
    tests   the deciding tests of each pair: `given` (tuple of positions), `p_value`, `rows`.
    pulls   ground rules acting on a pair: `rule` (text), `atom` ("Adj", "forward", "backward" or "Confounded"), and
            `pull` (positive for the atom, negative against it), and whether it is `by_user`.
    values  by predicate, the inferred `value` of each listed atom (a, b); the rest are 0.
    effects for each arc a -> b of `dag`, the fields of an `Effect`.
    hidden  for each effect b of the hidden cause a, its `strength`. These causes are numbered on from the variables.
    lagged  for each effect of a on b so many steps later, that `lag`, its `confidence` and its `strength`.
    draws   for each arc a -> b, a bit for each of some plausible DAGs: if it is `present`, and `directed` in the class.
    objections  the arcs a -> b that the data want against the knowledge, if `wanted`, or else reject though required.
    """

    graph: MarkedGraph
    dag: Ints  # (m, 2) arcs of one member of `graph`
    pairs: pd.DataFrame
    tests: pd.DataFrame | None = None
    pulls: pd.DataFrame | None = None
    values: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    report: Mapping[str, float | int | str | bool] = field(default_factory=dict)  # "tests", residuals, ...
    effects: pd.DataFrame | None = None
    portraits: Sequence[tuple[str, str, str]] = ()  # each variable's kind, family and transform, if it chose them
    pag: MarkedGraph | None = None  # if the method allows for hidden causes; `graph` then has its possible causes
    hidden: pd.DataFrame | None = None
    lagged: pd.DataFrame | None = None
    timed: Ints = field(default_factory=lambda: _NONE)  # the variables that have a trend or a rhythm
    grouped: Ints = field(default_factory=lambda: _NONE)  # those that vary within groups, if the groups differ
    draws: pd.DataFrame | None = None
    objections: pd.DataFrame | None = None
    # For each `rule` that says auto: its `weight`, whether it `directs` edges too, and the `nats` that bear it out.
    weighed: pd.DataFrame | None = None

    @property
    def hidden_arcs(self) -> Ints:
        return NO_PAIRS if self.hidden is None else self.hidden[["a", "b"]].to_numpy(np.int64)
