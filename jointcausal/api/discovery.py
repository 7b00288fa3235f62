"""The front door: check a call, choose its method, and wrap what that finds."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from importlib import import_module
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from jointcausal import __version__
from jointcausal.api import arguments, memory
from jointcausal.errors import InputError, suggestion
from jointcausal.knowledge import as_knowledge, constrain
from jointcausal.knowledge.derived import with_derived
from jointcausal.methods.agreement import with_clear_arrows
from jointcausal.methods.around import near, trimmed
from jointcausal.methods.recasting import run_recast
from jointcausal.problem import Findings, Problem, RuleText, UserTest
from jointcausal.result.result import Result
from jointcausal.table.columns import DISCRETE, GROUPS, LIMITED, ORDINAL, TIME, WEIGHTS, Column, name_of
from jointcausal.table.preparing import prepare_experiment
from jointcausal.table.reading import FilePath
from jointcausal.table.sampling import RowOptions, Sampling
from jointcausal.threads import using

if TYPE_CHECKING:
    import networkx as nx


class Method(NamedTuple):
    home: str  # "module:function", imported on use
    takes: tuple[str, ...]  # besides data, types, missing, weights, knowledge, seed, n_jobs and progress


_TESTS = ("alpha", "max_depth", "test")
_ROWS = ("groups", "time", "lags", "censored")
_RULES = ("rules", "extra_rules", "facts", "solver")
METHODS = {
    "joint": Method(
        "methods.joint:joint",
        (
            *_TESTS,
            *_RULES,
            "moral_graph",
            "interventions",
            "time_limit",
            "effort",
            "linear",
            "hidden",
            "around",
            *_ROWS,
        ),
    ),
    "pc-psl": Method("methods.pc_psl:pc_psl", (*_TESTS, *_RULES)),
    "cn-psl": Method("methods.cn_psl:cn_psl", (*_TESTS, *_RULES, "moral_graph", "search")),
    "pc-stable": Method("methods.constraint:pc_stable", (*_TESTS, "moral_graph", "prune")),
    "triangle": Method("methods.constraint:triangle", (*_TESTS, "moral_graph", "prune")),
    "cn": Method("methods.constraint:connected_neighbours", (*_TESTS, "moral_graph", "prune")),
    "fci": Method("methods.fci:fci", (*_TESTS, "moral_graph")),
    "fges": Method("methods.fges:fges", ("penalty",)),
}
_ALPHA = 0.01


def discover(
    data: Any,
    method: str = "joint",
    *,
    types: Any = None,
    missing: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    lags: int | None = None,
    censored: Mapping[Hashable, Hashable] | None = None,
    knowledge: Any = None,
    rules: FilePath | None = None,
    extra_rules: FilePath | None = None,
    facts: Mapping[str, Any] | None = None,
    interventions: Mapping[Hashable, Any] | str | None = None,
    alpha: float = _ALPHA,
    max_depth: int | None = None,
    test: str | UserTest | None = None,
    moral_graph: "nx.Graph | None" = None,
    around: Any = None,
    linear: bool = False,
    hidden: bool = True,
    seed: int = 0,
    n_jobs: int = -1,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Result:
    """Learn a causal graph from a table.

    data           a DataFrame, a 2-D array or the like, or the path of a file that `read_table` opens
    method         "joint", "pc-psl", "cn-psl", "pc-stable", "triangle", "cn", "fci" or "fges"
    types          {"stage": "ordinal"}, or one word for all columns; the rest are inferred
    missing        values that stand for gaps: [-9, "Refused"] in all columns, or {"glucose": [0]}
    weights        a column, or a number for each row: how many rows it stands for, or else its weight in a survey
    groups         the column of the patient, site or family that a row belongs to; by default an ID that repeats
    time           the column of dates or steps; True for the rows' order, False for none; by default found out
    lags           how many steps back a cause may lie; by default as the data say
    censored       {"time": "event"}: a length of time, and the column that is true where its end was seen
    knowledge      a `Knowledge`, a Tetrad knowledge file or pgmpy's `ExpertKnowledge`; always obeyed
    rules          a rule file or rule text, in place of the method's own
    extra_rules    the same, added to them
    facts          for each predicate of yours, a list, frame or file: argument columns, then an optional truth value
    interventions  for each column that was set, a boolean mask of the rows in which it was; or the name of a
                   column that says what was set in each row
    alpha          the level of the independence tests
    max_depth      their largest conditioning set; by default 3 for "pc-psl" and "joint", else unlimited
    test           the name of a test, or a function (x, y, given) -> p-value on column names
    moral_graph    a networkx Graph on the columns, in place of an estimated one
    around         some columns, of which alone the causes, the effects and the effects' other causes are learned
    linear         straight lines and Gaussian noise only
    hidden         whether "joint" looks for hidden causes
    seed           the same seed gives the same result, whatever `n_jobs` is
    n_jobs         threads; -1 for one a core
    time_limit     seconds after which "joint" returns the best graph so far
    progress       called with the name of each stage
    options        `effort` for "joint", `solver` for the methods with rules, `search` for "cn-psl",
                   `prune` for "pc-stable", "triangle" and "cn", `penalty` for "fges"

    Faults in the input, and options that the method cannot honour, raise `InputError`.
    """
    started = monotonic()
    arguments.check_numbers(alpha, max_depth, seed, time_limit)
    options["linear"] = arguments.switch(linear, "linear") or None
    options["hidden"] = None if arguments.switch(hidden, "hidden") else False
    given = {
        "rules": rules,
        "extra_rules": extra_rules,
        "facts": facts,
        "interventions": interventions,
        "alpha": None if alpha == _ALPHA else alpha,
        "max_depth": max_depth,
        "test": test,
        "moral_graph": moral_graph,
        "around": around,
        "time_limit": time_limit,
        "groups": None if groups is False else groups,
        "time": None if time is False else time,
        "lags": lags,
        "censored": censored,
        **options,
    }
    run = _choose(method, [name for name, value in given.items() if value is not None])
    threads, progress = arguments.threads(n_jobs), progress or (lambda stage: None)
    progress("reading the table")
    knowledge = as_knowledge(knowledge)
    texts = arguments.rule_text(rules, "rules"), arguments.rule_text(extra_rules, "extra_rules")
    if callable(test) and (clash := [name for name in ("groups", "time", "lags") if given[name] is not None]):
        raise InputError(f"A test function of yours reads the rows as they are, and so cannot honour {clash[0]}.")
    honoured, is_named = "groups" in METHODS[method].takes and not callable(test), arguments.naming(knowledge, texts)
    rows = RowOptions(weights, groups, time, lags, censored, honoured, is_named)
    with using(threads):
        table, columns, set_rows, sampling, warned, source = prepare_experiment(
            data, types, missing, interventions, rows
        )
    problem = Problem(
        table,
        with_derived(constrain(knowledge, table, columns), table, columns),
        rules=texts[0],
        extra_rules=texts[1],
        facts=arguments.fact_frames(facts),
        set_aside=tuple(column.name for column in columns if column.reason),
        interventions=set_rows,
        sampling=sampling,
        alpha=float(alpha),
        max_depth=max_depth,
        test=test,
        moral_graph=arguments.moral_edges(moral_graph, table, columns),
        options={name: value for name, value in options.items() if value is not None},
        seed=int(seed),
        threads=threads,
        deadline=math.inf if time_limit is None else started + time_limit,
        progress=progress,
    )
    settings, centres = _settings(method, problem, time_limit), arguments.centres(around, columns)
    with using(threads):
        problem, columns = near(problem, columns, centres) if centres else (problem, columns)
        with memory.enough_for(problem, method):
            findings = with_clear_arrows(run_recast(run, problem, columns))
    if centres:
        (problem, columns, findings), settings["around"] = trimmed(problem, columns, findings, centres), centres
    table = problem.table
    masks = {table.names[at]: mask for at, mask in problem.interventions.items()}
    columns, settings = _portrayed(columns, problem, findings), settings | _row_settings(rows, columns, sampling)
    return Result(columns, table, problem.constraints, findings, settings, 0, masks, sampling, source, warned)


def _portrayed(columns: tuple[Column, ...], problem: Problem, findings: Findings) -> tuple[Column, ...]:
    """With what the method took each for."""
    by_name = dict(zip(problem.table.names, findings.portraits, strict=True))

    def portrayed(column: Column, kind: str, family: str, transform: str) -> Column:
        levels = column.levels if kind in (DISCRETE, ORDINAL) else ()
        return replace(
            column,
            kind=kind,
            levels=levels,
            family=family,
            transform=column.transform if column.transform == LIMITED else transform or column.transform,
        )

    return tuple(column if column.reason else portrayed(column, *by_name[column.name]) for column in columns)


def _choose(method: str, given: list[str]) -> Callable[[Problem], Findings]:
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(
            f"method must be one of {', '.join(METHODS)}, not {method!r}.{suggestion(str(method), METHODS)}"
        )
    for option in given:
        able = [name for name, other in METHODS.items() if option in other.takes]
        if not able:
            known = {"types", "missing", "weights", "knowledge", "seed", "n_jobs"}.union(
                *(other.takes for other in METHODS.values())
            )
            raise InputError(f"There is no option {option!r}.{suggestion(option, known)}")
        if method not in able:
            raise InputError(f"The method {method!r} cannot honour {option}. These can: {', '.join(able)}.")
    module, function = METHODS[method].home.split(":")
    return getattr(import_module(f"jointcausal.{module}"), function)


def _settings(method: str, problem: Problem, time_limit: float | None) -> dict[str, Any]:
    """What a reader needs to repeat the run, as values that JSON can hold."""
    names, test = problem.table.names, problem.test
    stated: dict[str, Any] = {
        "alpha": problem.alpha,
        "max_depth": problem.max_depth,
        "test": getattr(test, "__name__", "a function") if callable(test) else test,
        "rules": _text(problem.rules),
        "extra_rules": _text(problem.extra_rules),
        "facts": list(problem.facts) or None,
        "interventions": {names[at]: int(mask.sum()) for at, mask in problem.interventions.items()} or None,
        "moral_graph": None if problem.moral_graph is None else f"{len(problem.moral_graph)} edges, given",
        "time_limit": time_limit,
        **problem.options,
    }
    settings = {"method": method, "version": __version__, "seed": problem.seed}
    for name, value in stated.items():
        if value is not None and name in METHODS[method].takes:
            settings[name] = value.item() if hasattr(value, "item") else value
    return settings


def _row_settings(asked: RowOptions, columns: tuple[Column, ...], sampling: Sampling) -> dict[str, Any]:
    groups, time, weights = ([c.name for c in columns if c.reason == why] for why in (GROUPS, TIME, WEIGHTS))
    found = {
        "groups": groups,
        "time": time[0] if time else sampling.steps is not None,
        "weights": weights[0] if weights else asked.weights is not None,
        "censored": {name_of(a): name_of(b) for a, b in (asked.censored or {}).items()},
    }
    return {name: value for name, value in found.items() if value}


def _text(rules: RuleText | None) -> str | None:
    return None if rules is None else rules.text
