"""What a configuration asks for: weight learning, inference, or one after the other."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from jointcausal.errors import DataWarning, InputError
from jointcausal.psl.api import Inference, distinct, infer, learn_weights, read_text
from jointcausal.psl.config.data import Declaration
from jointcausal.psl.config.document import Node, read_json
from jointcausal.psl.config.evaluation import Evaluation, Scores, merit
from jointcausal.psl.config.grid import guided_search
from jointcausal.psl.config.options import read_options
from jointcausal.psl.facts import Predicate
from jointcausal.psl.learning import rewrite
from jointcausal.psl.parser import parse
from jointcausal.psl.syntax import Rule

_PHASES = ("learn", "validation", "infer")


class Job:
    """A checked configuration. Data files are read when a phase runs; `inputs` names every file."""

    def __init__(self, path: Path) -> None:
        root = read_json(path)
        top = root.fields(("rules", "predicates", "options", *_PHASES))
        if "predicates" not in top:
            raise root.error("the key 'predicates' is missing")
        self.inputs = [path]
        sections = {phase: top[phase].fields(("rules", "options")) if phase in top else {} for phase in _PHASES}
        common, for_learning, for_inference = (_options(s) for s in (top, sections["learn"], sections["infer"]))
        integer_ids = "runtime.db.intids" in common and common["runtime.db.intids"].flag()
        self.declarations = [Declaration(*entry, integer_ids) for entry in top["predicates"].fields().items()]
        self.inputs += [file for declaration in self.declarations for file in declaration.files()]

        def named(phase: str) -> bool:
            return bool(sections[phase]) or any(declaration.names(phase) for declaration in self.declarations)

        self.learns = common["runtime.learn"].flag() if "runtime.learn" in common else named("learn")
        has_targets = any(declaration.has("targets", "infer") for declaration in self.declarations)
        self.infers = common["runtime.inference"].flag() if "runtime.inference" in common else has_targets
        if not (self.learns or self.infers):
            raise root.error("there is nothing to do: no predicate has targets, or inference is turned off")
        if named("validation"):
            warnings.warn(f"{path}: the validation phase is not run", DataWarning, stacklevel=2)
        self._given = {"learn": common | for_learning, "infer": common | for_inference}
        self.learning = read_options(common | for_learning, learning=self.learns)
        self.inference = read_options(common | for_inference, learning=False)
        self._texts = self._read_rules(top) + (self._read_rules(sections["learn"]) if self.learns else [])
        self._added = [rule for _, rules in self._read_rules(sections["infer"]) for rule in rules]
        if not (self._rules() or self._added):
            raise root.error("there are no rules")

    def learn(self) -> str:
        """Learn the weights, which `infer` then uses, and return the rules as the text of a rule file."""
        options, rules = self.learning, distinct(self._rules())
        predicates = [declaration.predicate("learn") for declaration in self.declarations]
        truth = {
            declaration.name: declaration.atoms("truth", "learn")
            for declaration in self.declarations
            if declaration.has("truth", "learn") and declaration.has("targets", "learn")
        }
        if options.on_grid:
            weights = self._on_grid(rules, predicates)
        else:
            weights = learn_weights(
                options.relaxed(rules), predicates, truth, options.steps, not options.strict
            ).tolist()
        learnt = {rule: weight for rule, weight in zip(rules, weights, strict=True) if not rule.hard}
        for at, (text, own) in enumerate(self._texts):
            text = rewrite(text, own, [learnt.get(rule, rule.weight) for rule in own])
            self._texts[at] = text, parse(text, own[0].source) if own else []
        return "".join(text if text.endswith("\n") else text + "\n" for text, _ in self._texts)

    def infer(self, solver: str) -> Inference:
        options = self.inference
        return infer(
            options.relaxed(self._rules() + self._added),
            [declaration.predicate("infer") for declaration in self.declarations],
            skip_missing=not options.strict,
            solver=solver,
            max_iterations=options.max_iterations,
        )

    def evaluate(self, inference: Inference, phase: str = "infer") -> Iterator[tuple[str, Evaluation, Scores]]:
        """Each evaluation that was asked for, with its predicate."""
        for declared in self.declarations:
            if declared.has("truth", phase) and declared.has("targets", phase):
                for evaluation in declared.evaluations:
                    atoms = declared.beside_truth(inference[declared.name], phase)
                    yield declared.name, evaluation, evaluation.scores(atoms, self._given[phase])

    def _on_grid(self, rules: list[Rule], predicates: list[Predicate]) -> list[float]:
        """By the primary evaluation, or else the first."""

        def spread(soft: tuple[float, ...]) -> list[float]:
            weights = iter(soft)
            return [rule.weight if rule.hard else next(weights) for rule in rules]

        def judged(soft: tuple[float, ...]) -> float:
            tried = [replace(rule, weight=weight) for rule, weight in zip(rules, spread(soft), strict=True)]
            inference = infer(self.learning.relaxed(tried), predicates, skip_missing=not self.learning.strict)
            found = sorted(self.evaluate(inference, "learn"), key=lambda item: not item[1].primary)
            if not found:
                raise InputError("a grid search needs a predicate with targets, truth and evaluations to learn from")
            return merit(found[0][2])

        return spread(guided_search(sum(not rule.hard for rule in rules), judged))

    def _rules(self) -> list[Rule]:
        return [rule for _, rules in self._texts for rule in rules]

    def _read_rules(self, section: Mapping[str, Node]) -> list[tuple[str, list[Rule]]]:
        """A file's text or each listed string, with its rules."""
        if "rules" not in section:
            return []
        if section["rules"].kind is not str:
            return [(node.text(), parse(node.text(), node.where)) for node in section["rules"].items()]
        path = section["rules"].path()
        self.inputs.append(path)
        text = read_text(path)
        return [(text, parse(text, str(path)))]


def _options(section: Mapping[str, Node]) -> dict[str, Node]:
    return section["options"].fields() if "options" in section else {}
