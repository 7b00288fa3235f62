"""Rules and DataFrames in, DataFrames or rules out."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.errors import DataWarning, InputError, suggestion
from jointcausal.psl.facts import Database, Predicate
from jointcausal.psl.grounder import ground
from jointcausal.psl.learning import STEPS, Example, perceptron, rewrite
from jointcausal.psl.parser import parse
from jointcausal.psl.program import GroundProgram
from jointcausal.psl.solution import Solution
from jointcausal.psl.solver import solve
from jointcausal.psl.syntax import Rule

Rules = str | os.PathLike[str]  # rule text, or a file: a path object, or a string that ends in .psl


@dataclass(frozen=True, eq=False)
class Inference:
    """`inference["Name"]` is that predicate's targets, in the order given, with a column `value`."""

    atoms: Mapping[str, pd.DataFrame]
    program: GroundProgram
    solution: Solution

    def __getitem__(self, predicate: str) -> pd.DataFrame:
        return self.atoms[predicate]

    @property
    def objective(self) -> float:
        return self.solution.objective


def infer(
    rules: Rules | Sequence[Rule],
    predicates: Sequence[Predicate],
    *,
    skip_missing: bool = False,
    **options: Any,
) -> Inference:
    """The most probable value of every target. `skip_missing` goes to `ground`, the `options` to `solve`."""
    parsed = parse(*_rule_text(rules)) if isinstance(rules, str | os.PathLike) else rules
    program = ground(distinct(parsed), predicates, skip_missing=skip_missing)
    solution = solve(program, **options)
    atoms = {}
    for predicate in predicates:
        if predicate.targets is not None:
            frame = predicate.targets.iloc[:, : predicate.arity].copy()
            values = solution.values[program.offsets[predicate.name] :][: len(frame)]
            frame.insert(predicate.arity, "value", values, allow_duplicates=True)
            atoms[predicate.name] = frame
    return Inference(atoms, program, solution)


def learn(
    rules: Rules,
    predicates: Sequence[Predicate],
    truth: Mapping[str, pd.DataFrame],
    *,
    steps: int = STEPS,
    skip_missing: bool = False,
) -> str:
    """The rule text with learnt weights, and its comments and layout as they were.

    `truth` has for some open predicates a frame like that of observations. Targets that it leaves out are
    inferred along the way.
    """
    text, source = _rule_text(rules)
    kept = distinct(parse(text, source))
    return rewrite(text, kept, learn_weights(kept, predicates, truth, steps, skip_missing))


def learn_weights(
    rules: Sequence[Rule],
    predicates: Sequence[Predicate],
    truth: Mapping[str, pd.DataFrame],
    steps: int,
    skip_missing: bool,
) -> np.ndarray:
    program = ground(rules, predicates, skip_missing=skip_missing)
    values = np.full(program.size, np.nan)
    by_name = {p.name.upper(): p for p in predicates if p.targets is not None}
    for name, frame in truth.items():
        if name.upper() not in by_name:
            raise InputError(f"truth: {name} is not a predicate with targets.{suggestion(name, program.offsets)}")
        predicate = by_name[name.upper()]
        labels = _labels(predicate, frame)
        values[program.offsets[predicate.name] :][: len(labels)] = labels
    return perceptron([Example(program, values)], steps)


def distinct(rules: Sequence[Rule]) -> list[Rule]:
    """Without the logical rules that repeat an earlier one's clause and exponent, as in the reference."""
    first: dict[object, Rule] = {}
    for rule in rules:
        literals = frozenset((atom.predicate.upper(), atom.arguments, atom.sign) for atom in rule.terms)
        key = (literals, frozenset(rule.conditions), rule.squared, rule.hard) if rule.logical else rule
        if first.setdefault(key, rule) is not rule:
            warnings.warn(f"skipped {rule}, which repeats {first[key]}", DataWarning, stacklevel=3)
    return list(first.values())


def read_text(path: Path) -> str:
    """With its line ends as they are, so that a rewritten file differs only in its weights."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None


def _rule_text(rules: Rules) -> tuple[str, str]:
    if isinstance(rules, str) and ("\n" in rules or not rules.endswith(".psl")):
        return rules, "rules"
    return read_text(Path(rules)), str(rules)


def _labels(predicate: Predicate, truth: pd.DataFrame) -> np.ndarray:
    """The true value of each target, or NaN."""
    known = replace(predicate, name=f"truth of {predicate.name}", observed=truth, targets=None)
    asked = replace(predicate, observed=None, symmetric=False)
    labelled, targets = Database([known, asked], []).relations.values()
    rows = labelled.find(targets.columns)
    return np.where(rows >= 0, labelled.value[rows], np.nan)
