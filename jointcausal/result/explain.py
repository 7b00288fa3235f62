"""Why an edge is there or not, and why it has its direction."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import pandas as pd

from jointcausal.errors import InputError
from jointcausal.graph import Reason
from jointcausal.graph.ancestral import Marks
from jointcausal.result.record import Record
from jointcausal.table.columns import CENSORED, listing, name_of

_SHOWN = 12  # tests or rules in the text; the data hold them all
_DIRECTED_BECAUSE = {
    Reason.COLLIDER: "it is part of a collider, where two causes meet that are not joined themselves",
    Reason.MEEK_1: "the reverse would make a collider that the data do not show",
    Reason.MEEK_2: "the reverse would close a cycle",
    Reason.MEEK_3: "the reverse would force a cycle or a collider that the data do not show",
    Reason.MEEK_4: "the reverse would force a cycle or a collider that the data do not show",
    Reason.KNOWLEDGE: "the knowledge allows no other direction",
    Reason.INTERVENTION: "the interventions tell the two directions apart",
    Reason.RULE: "the reverse would fit the data equally well but the rules less well",
    Reason.EVIDENCE: "the tests and rules favour this direction over the reverse",
    Reason.SHAPE: "curves, spread or noise fit the data clearly better this way round",
    Reason.EXTENSION: "no DAG fits the tests without one more collider, so treat this direction as doubtful",
}

_FORMS = {
    "rising": "rises along a curve",
    "falling": "falls along a curve",
    "U": "falls and then rises, in a U,",
    "hump": "rises and then falls",
    "wavy": "goes up and down",
}


class IndependenceTest(NamedTuple):
    given: tuple[Hashable, ...]
    p_value: float
    rows: int


class Pull(NamedTuple):
    """How hard a ground rule pushes for (positive) or against (negative) the edge or one direction of it.

    A hard rule that decides the matter has an infinite pull.
    """

    rule: str
    on: str
    pull: float


@dataclass(frozen=True, repr=False)
class Explanation:
    """The evidence on one pair. It prints as text. What the method does not measure is NaN.

    `source` and `target` are the ends of a directed edge, and otherwise the pair as it was asked for.
    `confidence`, `forward`, `backward` and `gain` are as in `Result.edges`.
    """

    source: Hashable
    target: Hashable
    adjacent: bool
    directed: bool
    confidence: float
    forward: float
    backward: float
    gain: float
    reasons: tuple[str, ...]  # sentences on why it is present or absent, and directed or not
    tests: tuple[IndependenceTest, ...]  # the strongest sign of independence first
    rules: tuple[Pull, ...]  # the strongest first
    unshown: frozenset[str] = frozenset()  # the method's own among those, which the text leaves out

    @property
    def headline(self) -> str:
        if not self.adjacent:
            return f"No edge between {self.source} and {self.target}"
        return f"{self.source} {'->' if self.directed else '--'} {self.target}"

    def to_dict(self) -> dict[str, Any]:
        listed: dict[str, Any] = {"tests": self.tests, "rules": self.rules}
        fields = {name: value for name, value in asdict(self).items() if name != "unshown"}
        return fields | {key: [row._asdict() for row in rows] for key, rows in listed.items()}

    def __repr__(self) -> str:
        lines = [self.headline, *(f"  {sentence}" for sentence in self.reasons)]
        tests = [
            f"p = {p_value:<9.3g} given {', '.join(map(str, given)) or 'nothing'}  ({rows} rows)"
            for given, p_value, rows in self.tests
        ]
        rules = [f"{_signed(pull):>8} on {on}:  {rule}" for rule, on, pull in self.rules if rule not in self.unshown]
        sections = {
            "Deciding tests of independence (a small p speaks for an edge):": tests,
            "Rules for (+) and against (-), with the weight that they bring to bear:": rules,
        }
        for title, rows in sections.items():
            if rows:
                rest = [f"and {len(rows) - _SHOWN} more"] if len(rows) > _SHOWN else []
                lines += ["", title, *(f"  {row}" for row in rows[:_SHOWN] + rest)]
        return "\n".join(lines)


class Explainer:
    """A result's evidence, indexed by pair."""

    def __init__(self, result: Record) -> None:
        findings, graph = result.findings, result.findings.graph
        self.result = result
        self.columns = [result.columns[place] for place in result.places.tolist()]
        self.position = {column.name: position for position, column in enumerate(self.columns)}
        self.sketch = graph.sketch()
        self.reasons = dict(zip(map(tuple, graph.edges.tolist()), graph.reasons[:, 1].tolist(), strict=True))
        self.pag = None if findings.pag is None else Marks.of(findings.pag)
        self.hidden: dict[int, set[int]] = {at: set() for at in range(graph.size)}
        for cause, effect in findings.hidden_arcs.tolist():
            self.hidden[effect].add(cause)
        self.hidden_names = dict(enumerate(result.hidden_names, graph.size))
        self.required = set(map(tuple, result.constraints.required.tolist()))
        self.untestable = set(map(tuple, result.constraints.untestable.tolist()))
        self.measures = _ByPair(findings.pairs, ["confidence", "forward", "backward", "gain", "frequency"])
        effects = [] if findings.effects is None else findings.effects.itertuples()
        self.effects = {(effect.a, effect.b): effect for effect in effects}
        self.tests = _ByPair(findings.tests, ["given", "p_value", "rows"])
        lagged = None if findings.lagged is None else findings.lagged.assign(source=findings.lagged.a)
        self.lagged = _ByPair(lagged, ["source", "lag", "confidence"])
        self.pulls = _ByPair(findings.pulls, ["rule", "atom", "pull", "by_user"])

    def explain(self, first: Hashable, second: Hashable) -> Explanation:
        one, other = self.result.column(first), self.result.column(second)
        if one is other:
            raise InputError(f"An edge joins two different columns, but {one.name!r} was given twice.")
        unused = tuple(f"{c.name} was set aside ({c.reason})." for c in (one, other) if c.reason)
        if unused:
            nan = math.nan
            return Explanation(one.label, other.label, False, False, nan, nan, nan, nan, unused, (), ())
        a, b = self.position[one.name], self.position[other.name]
        return self._pair(b, a) if b in self.sketch.parents[a] else self._pair(a, b)

    def is_required(self, source: Hashable, target: Hashable) -> bool:
        return (self.position.get(name_of(source)), self.position.get(name_of(target))) in self.required

    def _pair(self, a: int, b: int) -> Explanation:
        confidence, forward, backward, gain, frequency = next(iter(self.measures[a, b]), [math.nan] * 5)
        if self.result.constraints.forbidden[[a, b], [b, a]].all():
            gain = math.nan
        if a > b:
            forward, backward = backward, forward
        tests = sorted(
            (
                IndependenceTest(tuple(self.columns[at].label for at in given), p_value, int(rows))
                for given, p_value, rows in self.tests[a, b]
                if not math.isnan(p_value)
            ),
            key=lambda test: -test.p_value,
        )
        low, high = sorted((a, b))
        on = {"Adj": "the edge", "forward": self._path(low, high), "backward": self._path(high, low)}
        on["Confounded"] = "a hidden cause"
        pulls = [Pull(rule, on[atom], pull) for rule, atom, pull, _ in self.pulls[a, b]]
        pulls.sort(key=lambda pull: -abs(pull.pull))
        adjacent = b in self.sketch.adjacent[a]
        tied = self.pag is not None and b in self.pag.at[a]
        reasons = [
            self._presence(a, b, gain, tests, adjacent or tied, bool(self._shared(a, b))),
            self._direction(a, b) if adjacent else "",
        ]
        reasons += [self._shared(a, b), self._ancestry(a, b), self._earlier(a, b), self._earlier(b, a)]
        reasons += [self._shape(*ends) for ends in ((a, b), (b, a)) if ends in self.effects]
        reasons.append(self._confidence(a, b, confidence, forward, backward))
        if not math.isnan(frequency):
            reasons.append(f"They were adjacent in {frequency:.0%} of the bootstrap's resamples.")
        return Explanation(
            self.columns[a].label,
            self.columns[b].label,
            adjacent,
            b in self.sketch.children[a],
            confidence,
            forward,
            backward,
            gain,
            tuple(filter(None, reasons)),
            tuple(tests),
            tuple(pulls),
            frozenset(rule for rule, *_, by_user in self.pulls[a, b] if by_user is False),
        )

    def _path(self, *nodes: int) -> str:
        return " -> ".join(self.columns[node].name for node in nodes)

    def _presence(
        self, a: int, b: int, gain: float, tests: list[IndependenceTest], adjacent: bool, shared: bool
    ) -> str:
        forbidden = self.result.constraints.forbidden
        if (min(a, b), max(a, b)) in self.untestable:
            return "The pair is untestable: next to no row has both. So there may or may not be an edge."
        if forbidden[a, b] and forbidden[b, a]:
            one, other = self.columns[a], self.columns[b]
            if one.category and one.category == other.category:
                return "They are levels of one category, so neither causes the other."
            return "The knowledge forbids this edge in both directions."
        is_input = self.columns[a].name in self.columns[b].inputs
        said = (
            ["The knowledge requires this edge, so it was not learned from the data."]
            if (a, b) in self.required and not is_input
            else []
        )
        if not math.isnan(gain):
            side = "for" if gain >= 0 else "against"
            said.append(f"With the other edges as they are, the data speak {side} an edge {_odds(gain)}.")
        effect = self.effects.get((a, b)) or self.effects.get((b, a))
        bent = effect and (effect.form in _FORMS or effect.partner >= 0 or effect.spread)
        if tests and bent and self.result.findings.report.get("test") != "nonlinear":
            said.append("The tests look for straight lines, and say little about this edge.")
        elif tests and shared:
            said.append("The tests cannot hold a hidden cause fixed, and say little about this pair.")
        elif tests:
            said.append(self._verdict(tests[0], adjacent))
        if said:
            return " ".join(said)
        if adjacent:
            return "The search kept this edge."
        if self.measures[a, b]:
            return "The pair was a candidate, and the search left it out."
        return "The pair showed too little sign of a direct link to become a candidate."

    def _verdict(self, weakest: IndependenceTest, adjacent: bool) -> str:
        given = f"given {listing(map(str, weakest.given))}" if weakest.given else "with nothing held fixed"
        if weakest.p_value <= self.result.settings.get("alpha", 0.01):
            said = f"No test made the two independent: the largest p is {weakest.p_value:.2g}, {given}."
            return said if adjacent else f"{said} The other evidence outweighed that."
        said = f"They look independent {given} (p = {weakest.p_value:.2g})."
        return f"{said} The other evidence outweighed that." if adjacent else said

    def _direction(self, a: int, b: int) -> str:
        sketch, tiers = self.sketch, self.result.constraints.tiers
        if b in sketch.undirected[a]:
            return "It is undirected because neither the data nor anything that you gave clearly settles which way."
        reason = Reason(self.reasons[a, b])
        because = _DIRECTED_BECAUSE[reason]
        if reason == Reason.COLLIDER and (others := sketch.parents[b] - sketch.adjacent[a] - {a}):
            other = self.columns[min(others)].name
            because = f"it is part of the collider {self._path(a, b)} <- {other}, whose ends are not adjacent"
        elif reason in (Reason.COLLIDER, Reason.MEEK_1) and (causes := self.hidden[a] ^ self.hidden[b]):
            on, off = (a, b) if min(causes) in self.hidden[a] else (b, a)
            cause = self.hidden_names[min(causes)]
            because = f"the reverse would need {cause} to act on {self._path(off)} as well as on {self._path(on)}"
        elif reason in (Reason.COLLIDER, Reason.MEEK_1) and self.result.settings.get("time"):
            because = "the reverse would need what acts on one of them from earlier steps to act on the other too"
        elif reason == Reason.MEEK_1 and (others := sketch.parents[a] - sketch.adjacent[b]):
            collider = f"{self._path(min(others), a)} <- {self.columns[b].name}"
            because = f"the reverse would make the collider {collider}, which the data do not show"
        elif reason == Reason.MEEK_2 and (others := sketch.children[a] & sketch.parents[b]):
            because = f"the reverse would close a cycle with {self._path(a, min(others), b)}"
        elif reason == Reason.KNOWLEDGE and (computed := [at for at in (b, a) if self.columns[at].inputs]):
            because = f"{self._path(computed[0])} was computed from {listing(self.columns[computed[0]].inputs)}"
        elif reason == Reason.KNOWLEDGE and self.columns[b].kind == CENSORED:
            because = f"{self._path(b)} is a censored time, which causes nothing unless the knowledge says so"
        elif reason == Reason.KNOWLEDGE and 0 <= tiers[a] < tiers[b]:
            because = f"the knowledge puts {self._path(a)} in an earlier tier than {self._path(b)}"
        elif reason == Reason.KNOWLEDGE and self.result.constraints.forbidden[b, a]:
            because = f"the knowledge says that {self._path(b, a)} is forbidden"
        return f"It is directed because {because}."

    def _shared(self, a: int, b: int) -> str:
        said = []
        for cause in sorted(self.hidden[a] & self.hidden[b]):
            others = [
                self.columns[at].name for at, causes in self.hidden.items() if cause in causes and at not in (a, b)
            ]
            also = f", which also acts on {listing(others, 4)}" if others else ""
            said.append(f"They are tied by a hidden cause, {self.hidden_names[cause]}{also}.")
        return " ".join(said)

    def _earlier(self, a: int, b: int) -> str:
        said = [
            about_lag(self._path(a), self._path(b), lag, confidence)
            for source, lag, confidence in self.lagged[a, b]
            if source == a
        ]
        return " ".join(said)

    def _ancestry(self, a: int, b: int) -> str:
        if self.pag is None or b not in self.pag.at[a]:
            return ""
        if self.pag.causes(a, b) or self.pag.causes(b, a):
            return "No hidden cause alone could account for it."
        if self.pag.may_cause(a, b) or self.pag.may_cause(b, a):
            return "A hidden cause of both would look the same."
        return "Neither can cause the other, so a hidden cause ties them."

    def _shape(self, a: int, b: int) -> str:
        effect, cause, outcome, said = self.effects[a, b], self._path(a), self._path(b), []
        if effect.form:
            subject = f"The hazard of {outcome}" if self.columns[b].kind == CENSORED else outcome
            line = "rises in a line" if effect.strength > 0 else "falls in a line"
            said.append(f"{subject} {_FORMS.get(effect.form, line)} with {cause}.")
        if not math.isnan(effect.strength):
            levels = self.columns[a].levels
            step = f"from {levels[0]} to {levels[1]} of" if len(levels) == 2 else "for a standard deviation of"
            amount = f"{effect.strength:+.2f}" if effect.form else f"{effect.strength:.2f}"
            step = step if effect.form or len(levels) == 2 else "across the values of"
            said.append(f"The strength is {amount} {effect.unit} of {outcome}, {step} {cause}.")
        if effect.partner >= 0:
            said.append(f"The effect depends on {self._path(effect.partner)}.")
        if effect.spread:
            said.append(f"The spread of {outcome} changes with {cause}.")
        return " ".join(said)

    def _confidence(self, a: int, b: int, confidence: float, forward: float, backward: float) -> str:
        parts = {"that they are adjacent": confidence, f"for {self._path(a, b)}": forward}
        parts[f"for {self._path(b, a)}"] = backward
        known = [f"{value:.2f} {what}" for what, value in parts.items() if not math.isnan(value)]
        return f"Confidence: {', '.join(known)}." if known else ""


def about_lag(cause: Hashable, effect: Hashable, lag: int, confidence: float) -> str:
    return f"{cause} acts on {effect} {lag} step{'s' * (lag > 1)} later (confidence {confidence:.2f})."


def _odds(gain: float) -> str:
    odds = "over a million" if abs(gain) > math.log(1e6) else f"{float(f'{math.exp(abs(gain)):.2g}'):,g}"
    return f"by odds of {odds} to 1 (a gain of {gain:,.1f} nats)"


def _signed(pull: float) -> str:
    return f"{pull:+.3g}".replace("inf", "hard")


class _ByPair:
    """The rows of a frame with columns `a` and `b`, looked up by unordered pair."""

    def __init__(self, frame: pd.DataFrame | None, fields: list[str]) -> None:
        self.rows: dict[tuple[int, int], list[Any]] = defaultdict(list)
        if frame is not None:
            cells = frame.reindex(columns=["a", "b", *fields])
            for a, b, *row in zip(*(column.tolist() for _, column in cells.items()), strict=True):
                self.rows[min(a, b), max(a, b)].append(row)

    def __getitem__(self, pair: tuple[int, int]) -> list[Any]:
        return self.rows.get((min(pair), max(pair)), [])
