"""The arguments of `discover`, checked and put into the terms of a `Problem`."""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from jointcausal.arrays import Ints
from jointcausal.errors import InputError, check_level
from jointcausal.knowledge import Knowledge
from jointcausal.problem import RuleText
from jointcausal.table import Column, Table, read_facts
from jointcausal.table.columns import known_name, listing, name_of
from jointcausal.table.reading import FilePath, open_text


def check_numbers(alpha: Any, max_depth: Any, seed: Any, time_limit: Any) -> None:
    check_level(alpha)
    for name, value in ("max_depth", 0 if max_depth is None else max_depth), ("seed", seed):
        if not isinstance(value, Integral) or value < 0:
            raise InputError(f"{name} must be a whole number, 0 or more, not {value!r}.")
    if time_limit is not None and not (isinstance(time_limit, Real) and float(time_limit) > 0):
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}.")


def switch(value: Any, option: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{option} must be True or False, not {value!r}.")
    return bool(value)


def threads(n_jobs: Any) -> int:
    """As in joblib, -1 is every core and -2 all but one."""
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for one a core, not {n_jobs!r}.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores + 1 + int(n_jobs), 1) if n_jobs < 0 else int(n_jobs)


def centres(around: Any, columns: Sequence[Column]) -> list[str]:
    """The names of one column or of several."""
    if around is None:
        return []
    by_name = {column.name: column for column in columns}
    labels = list(around) if is_list_like(around) and name_of(around) not in by_name else [around]
    names = list(dict.fromkeys(known_name(label, by_name, "around") for label in labels))
    if not names:
        raise InputError("around names no column. Leave it out to learn the whole graph.")
    for name in names:
        if by_name[name].reason:
            raise InputError(f"around: {name!r} was set aside ({by_name[name].reason}), so it has no edges.")
    return names


def rule_text(given: FilePath | None, option: str) -> RuleText | None:
    if given is None:
        return None
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{option} must be rule text or the path of a rule file, not a {type(given).__name__}.")
    is_text = isinstance(given, str) and (not given.strip() or any(mark in given for mark in "(\n#"))
    if is_text and not os.path.isfile(given):
        return RuleText(str(given), option)
    with open_text(given) as file:
        return RuleText(file.read(), str(given))


def naming(knowledge: Knowledge, texts: Sequence[RuleText | None]) -> Callable[[str], bool]:
    """Whether the knowledge or a rule names a column outright."""
    lists = (*knowledge.tiers, *knowledge.forbidden, *knowledge.required, knowledge.exogenous)
    named, text = {name_of(label) for labels in lists for label in labels}, "".join(t.text for t in texts if t)
    return lambda name: name in named or f"'{name}'" in text or f'"{name}"' in text


def fact_frames(facts: Mapping[str, Any] | None) -> dict[str, pd.DataFrame]:
    if facts is None:
        return {}
    if not isinstance(facts, Mapping) or not all(isinstance(name, str) for name in facts):
        raise InputError("facts must map predicates to frames or files, as in {'Hint': 'hints.csv'}.")
    return {name: read_facts(source, name) for name, source in facts.items()}


def moral_edges(graph: Any, table: Table, columns: Sequence[Column]) -> Ints | None:
    if graph is None:
        return None
    if not hasattr(graph, "is_directed") or graph.is_directed():
        raise InputError("moral_graph must be an undirected networkx Graph. For a DAG, see networkx.moral_graph.")
    every = {column.name for column in columns}
    names = {node: known_name(node, every, "moral_graph") for node in graph.nodes}
    if missing := sorted(set(table.names) - set(names.values())):
        raise InputError(f"moral_graph has no node for {listing(map(repr, missing))}.")
    position = {name: at for at, name in enumerate(table.names)}
    ends = ([position.get(names[node], -1) for node in edge[:2]] for edge in graph.edges)
    pairs = sorted({(min(pair), max(pair)) for pair in ends if 0 <= min(pair) < max(pair)})
    return np.array(pairs, np.int64).reshape(-1, 2)
