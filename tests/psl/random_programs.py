"""Seeded random programs that cover the grammar, and their optimum by brute force and cvxpy.

Each rule is made twice, as text and as a function that grounds it by trying every substitution. Nothing here
uses the package's parser, grounder or solvers.
"""

import itertools
import math
import operator
import random
from collections import Counter

import cvxpy as cp
import numpy as np
import pandas as pd

from jointcausal.psl import Predicate

CONSTANTS = ["a", "10", "2", "b c"]
ARITY = {"Fact": 1, "Near": 2, "Open": 1, "Link": 2, "Some": 2, "Trio": 3, "Both": 2, "Zero": 2}
CLOSED = ["Fact", "Near"]
COMPLETE = ["Open", "Link"]  # open, with every atom listed
PARTIAL = ["Some", "Trio"]  # open, with some atoms unlisted
EXTENDED = ["Both", "Zero"]  # open; symmetric, and 0 where unlisted
COMPARATORS = {
    "==": operator.eq,
    "!=": operator.ne,
    "~=": operator.ne,
    "-": operator.ne,
    "%": operator.lt,
    "^": operator.lt,
}


class RandomProgram:
    """A `portable` program avoids this package's extensions and the known defects of the reference."""

    def __init__(self, seed, portable=False):
        self.rng, self.portable = random.Random(seed), portable
        self.extended = [] if portable else EXTENDED
        self.observed, self.targets = {}, {}
        for name in CLOSED + COMPLETE + PARTIAL + self.extended:
            self._fill(name)
        self.texts, self.potentials, self.clauses = [], [], set()
        for _ in range(self.rng.randint(3, 7)):
            self._rule(self._logical if self.rng.random() < 0.5 else self._arithmetic)
        for name in self.rng.sample(COMPLETE + PARTIAL, 3):
            self._rule(lambda name=name: self._prior(name), may_be_hard=False)

    @property
    def text(self):
        gaps = ["\n", "\n\n", " # a note\n", " // 1: Not(A)\n", "\n/* two\nlines */ ", "\r\n"]
        return "".join(text + gaps[at % len(gaps)] for at, text in enumerate(self.texts))

    def predicates(self):
        declared = []
        for name in CLOSED + COMPLETE + PARTIAL + self.extended:
            rows = [(*args, value) for (own, args), value in self.observed.items() if own == name]
            observed = pd.DataFrame(rows, columns=range(ARITY[name] + 1))
            targets = pd.DataFrame([args for own, args in self.targets if own == name], columns=range(ARITY[name]))
            if name == "Zero":
                targets = targets.astype(pd.CategoricalDtype(CONSTANTS))
            targets = None if name in CLOSED else targets
            declared.append(Predicate(name, ARITY[name], observed, targets, name == "Both", name == "Zero"))
        return declared

    def system(self):
        """Matrix, constants, weights and exponents of the potentials."""
        matrix = np.zeros((len(self.potentials), len(self.targets)))
        for row, (terms, *_) in enumerate(self.potentials):
            for column, coefficient in terms.items():
                matrix[row, column] = coefficient
        return matrix, *np.array([potential[1:] for potential in self.potentials]).T

    def measure(self, values):
        """The objective and the worst violation of a hard rule, at values in the order of `targets`."""
        matrix, constant, weight, power = self.system()
        distance, hard = np.maximum(matrix @ values + constant, 0), np.isinf(weight)
        return weight[~hard] @ distance[~hard] ** power[~hard], distance[hard].max(initial=0)

    def optimum(self):
        """Infinite if the hard rules cannot hold."""
        matrix, constant, weight, power = self.system()
        values, distance = (
            cp.Variable(len(self.targets), bounds=[0, 1]),
            cp.Variable(len(weight), nonneg=True),
        )
        soft = np.where(np.isinf(weight), 0, weight)
        cost = (soft * (power == 1)) @ distance + (soft * (power == 2)) @ cp.square(distance)
        limit = cp.multiply(np.isfinite(weight) * 1.0, distance)
        return cp.Problem(cp.Minimize(cost), [matrix @ values + constant <= limit]).solve(cp.CLARABEL)

    def _fill(self, name):
        listed = {"Fact": 0.6, "Near": 0.6, "Some": 0.6, "Trio": 0.2, "Zero": 0.5}.get(name, 1)
        atoms = [args for args in itertools.product(CONSTANTS, repeat=ARITY[name]) if self._key(name, args)[1] == args]
        self.rng.shuffle(atoms)
        for at, args in enumerate(atoms):
            if at and self.rng.random() > listed:
                continue
            if name in CLOSED or (at and self.rng.random() < 0.25):
                self.observed[name, args] = self.rng.choice([0.0, 1.0, 1.0, 0.25, 0.5, 0.875])
            else:
                self.targets[name, args] = len(self.targets)

    @staticmethod
    def _key(name, args):
        return name, tuple(sorted(args) if name == "Both" else args)

    def _listed(self, name, args):
        return self._key(name, args) in self.observed or self._key(name, args) in self.targets

    def _rule(self, make, may_be_hard=True):
        made = None
        while made is None:
            made = make()
        formula, filters, forms = made
        hard = may_be_hard and self.rng.random() < 0.08
        weight = "inf" if hard else self.rng.choice(["1", "0.5", "2.25", "10", "3e-1", "1E1", "4"])
        ending = " ." if hard else self.rng.choice(["", "", " ^1", " ^2", " ^2"])
        self.texts.append(f"{'' if hard else weight + ': '}{formula}{ending}{filters}")
        for pieces, constant in forms:
            terms = Counter()
            for coefficient, name, args in pieces:
                if self._key(name, args) in self.targets:
                    terms[self.targets[self._key(name, args)]] += coefficient
                constant += coefficient * self.observed.get(self._key(name, args), 0)
            if any(abs(c) > 1e-12 for c in terms.values()) or "zero(" in formula.lower():
                self.potentials.append((terms, constant, float(weight), 2 if ending == " ^2" else 1))

    def _term(self, variables):
        return self.rng.choice(variables) if self.rng.random() < 0.88 else self.rng.choice(CONSTANTS)

    def _spell_term(self, term):
        return self.rng.choice(["'{}'", '"{}"']).format(term) if term in CONSTANTS else term

    def _spell(self, name, terms):
        name = self.rng.choice([name, name, name.upper(), name.lower()])
        return f"{name}({', '.join(map(self._spell_term, terms))})"

    def _negated(self, text, negate):
        return self.rng.choice(["!", "~", "!!!"] if negate else ["", "", "", "!~"]) + text

    def _prior(self, name):
        terms = ["A", "B", "c"][: ARITY[name]]
        level = self.rng.choice([0, 0.25, 0.75, 1])
        atoms = [args for own, args in self.targets if own == name]
        forms = [([(side, name, args)], -side * level) for args in atoms for side in (1, -1)]
        return f"{self._spell(name, terms)} = {level}", "", forms

    def _logical(self):
        rng = self.rng
        names = rng.choices(CLOSED + COMPLETE + PARTIAL + self.extended, k=rng.randint(1, 3))
        negative = [(name, [self._term(["A", "B", "c"]) for _ in range(ARITY[name])]) for name in names]
        variables = _variables(negative)
        if not variables:
            return None
        names = rng.choices(CLOSED + 2 * COMPLETE + self.extended, k=rng.randint(0, 2))
        positive = [(name, [self._term(variables) for _ in range(ARITY[name])]) for name in names]
        tests = [
            (rng.choice(list(COMPARATORS)), rng.choice(variables), self._term(variables), rng.random() < 0.7)
            for _ in range(rng.choice([0, 0, 1, 2]))
        ]
        clause = frozenset(repr(atom) for atom in negative + positive)
        if clause in self.clauses or (self.portable and len(clause) < len(negative + positive)):
            return None
        self.clauses.add(clause)

        # Each literal with the truth that a violation needs.
        literals = [(self._spell(*atom), True) for atom in negative] + [(self._spell(*a), False) for a in positive]
        for symbol, left, right, true in tests:
            bare = true and symbol != "-" and rng.random() < 0.3 and not self.portable
            literals.append((("{}" if bare else "({})").format(f"{left} {symbol} {self._spell_term(right)}"), true))
        rng.shuffle(literals)
        cut = rng.randrange(len(literals))
        body = rng.choice([" & ", " && "]).join(self._negated(text, not true) for text, true in literals[:cut])
        head = rng.choice([" | ", " || "]).join(self._negated(text, true) for text, true in literals[cut:])
        arrow = rng.choice(["{0} -> {1}", "{0} >> {1}", "{1} <- {0}", "{1} << {0}"]) if body else "{1}"

        forms = []
        for bind in _substitutions(variables):
            if all(self._listed(name, bind(terms)) for name, terms in negative) and all(
                COMPARATORS[symbol](*bind([left, right])) == true for symbol, left, right, true in tests
            ):
                pieces = [(1, name, bind(terms)) for name, terms in negative]
                forms.append((pieces + [(-1, name, bind(terms)) for name, terms in positive], 1 - len(negative)))
        return arrow.format(body, head), "", forms

    def _arithmetic(self):
        rng, fresh = self.rng, iter(["+X", "+Y", "+Z", "+U", "+V", "+W", "+P", "+Q", "+R"])
        pool = CLOSED + COMPLETE + PARTIAL + self.extended
        names = rng.sample(pool, rng.randint(2, 3)) if self.portable else rng.choices(pool, k=rng.randint(1, 3))
        atoms = [
            (
                name,
                [next(fresh) if rng.random() < 0.3 else self._term(["A", "B"]) for _ in range(ARITY[name])],
            )
            for name in names
        ]
        variables, summed = _variables(atoms), [t for _, terms in atoms for t in terms if t.startswith("+")]
        filters = {name: self._filter([name, *variables]) for name in summed if rng.random() < 0.4}
        divisors = [name for name in summed if name not in filters]

        operands = []  # text, side of the relation, sign, coefficient as a function of the counts, atom
        for atom in [*atoms, None]:
            text, coefficient = self._coefficient(summed)
            if atom is not None:
                spelt = self._spell(*atom)
                own = [name for name in atom[1] if name in divisors and not set(atom[1]) & set(filters)]
                if own and atom[0] != "Zero" and rng.random() < 0.4:
                    text, coefficient = (
                        f"{spelt} / |{own[0][1:]}|",
                        lambda counts, name=own[0]: 1 / counts[name],
                    )
                elif rng.random() < 0.4:
                    text, coefficient = rng.choice([(spelt, lambda _: 1), (f"{spelt} / 4", lambda _: 0.25)])
                else:
                    text = text + rng.choice([" * ", " "]) + spelt
            operands.append((text, rng.choice([1, -1]), rng.choice([1, 1, -1]), coefficient, atom))
        if self.portable:  # the reference reads `1 + 2 * P(X)` as `3 * P(X)`, so the constant stands alone
            operands = [(text, 1 if atom else -1, *rest, atom) for text, _, *rest, atom in operands]
        sides = [self._side([operand for operand in operands if operand[1] == side]) for side in (1, -1)]
        relation = rng.choice(["=", "<=", ">="])

        forms = []
        for bind in _substitutions(variables):
            if self._grounds(atoms, bind):
                pieces, constant = self._form(operands, filters, bind)
                for side in {"=": (1, -1), "<=": (1,), ">=": (-1,)}[relation]:
                    forms.append(([(side * c, name, args) for c, name, args in pieces], side * constant))
        spelt = "".join(f" {{{name[1:]}: {text.replace('+', '')}}}" for name, (text, _) in filters.items())
        return f"{sides[0]} {relation} {sides[1]}", spelt, forms

    def _side(self, operands):
        if not operands:
            return "0"
        (first, _, sign, *_), *rest = operands
        text = first if sign > 0 else f"-1 * {first}"
        for operand, _, sign, _, atom in rest:
            text += (" + " if sign > 0 else " - ") + (f"({operand})" if atom and self.rng.random() < 0.2 else operand)
        return text

    def _coefficient(self, summed, depth=0):
        kind = self.rng.random()
        if depth < 2 and kind < 0.3:
            (left, first), (right, second) = (self._coefficient(summed, depth + 1) for _ in range(2))
            spelling, function = self.rng.choice(
                [
                    ("@Min[{}, {}]", min),
                    ("@Max({}, {})", max),
                    ("({} + {})", operator.add),
                    ("({} - {})", operator.sub),
                    ("({} * {} / 4)", lambda a, b: a * b / 4),
                    ("({} + {} * 0.5)", lambda a, b: a + b / 2),
                ]
            )
            return spelling.format(left, right), lambda counts: function(first(counts), second(counts))
        if summed and kind < 0.5:
            name = self.rng.choice(summed)
            return f"|{name[1:]}|", lambda counts: counts[name]
        number = self.rng.choice(["1", "2", "0.5", "1.5", "25e-2", "-1"])
        return number, lambda _: float(number)

    def _filter(self, variables):
        def literal():
            if self.rng.random() < 0.25:
                symbol, terms = self.rng.choice(["!=", "%"]), [variables[0], self._term(variables)]
                text = f"({terms[0]} {symbol} {self._spell_term(terms[1])})"
                return text, lambda bind: COMPARATORS[symbol](*bind(terms))
            name, negate = self.rng.choice(CLOSED), self.rng.random() < 0.4
            terms = self.rng.sample([variables[0], self._term(variables)][: ARITY[name]], ARITY[name])
            text = "!" * negate + self._spell(name, terms)
            return text, lambda bind: (self.observed.get((name, bind(terms)), 0) > 0) != negate

        shape = [
            [literal() for _ in range(self.rng.randint(1, 2))]
            for _ in range(1 + (not self.portable and self.rng.random() < 0.4))
        ]
        if self.portable:  # the reference fails on a literal joined to itself
            shape = [list({text.upper().replace('"', "'"): (text, holds) for text, holds in shape[0]}.values())]
        text = " | ".join(" & ".join(text for text, _ in group) for group in shape)
        return text, lambda bind: any(all(holds(bind) for _, holds in group) for group in shape)

    def _grounds(self, atoms, bind):
        required = [atom for atom in atoms if atom[0] != "Zero"]
        suppliers = [
            (name, terms)
            for name, terms in atoms
            if name == "Zero"
            and not any(term.startswith("+") for term in terms)
            and set(_variables([(name, terms)])) - set(_variables(required))
        ]

        def exists(name, terms):
            return any(self._listed(name, inner(bind(terms))) for inner in _summations(terms))

        return all(exists(*atom) for atom in required) and (not suppliers or any(exists(*a) for a in suppliers))

    def _form(self, operands, filters, bind):
        summands, counts = [], {}
        for *_, atom in operands:
            name, terms = atom or (None, [])
            kept = [
                inner(bind(terms))
                for inner in _summations(terms)
                if atom
                and self._is_summand(name, terms, inner, bind)
                and all(filters[t][1](lambda ts, inner=inner: inner(bind(ts))) for t in terms if t in filters)
            ]
            summands.append([(name, args) for args in kept])
            counts |= dict.fromkeys(terms, len(kept))
        pieces, constant = [], 0
        for (_, side, sign, coefficient, atom), own in zip(operands, summands, strict=True):
            pieces += [(side * sign * coefficient(counts), *summand) for summand in own]
            constant += 0 if atom else side * sign * coefficient(counts)
        return pieces, constant

    def _is_summand(self, name, terms, inner, bind):
        """Of a closed predicate, any constant that some matching atom has in that place is summed over."""
        if name not in CLOSED:
            return name == "Zero" or self._listed(name, inner(bind(terms)))
        matching = [
            args
            for own, args in self.observed
            if own == name and all(term == arg for term, arg in zip(terms, args, strict=True) if term in CONSTANTS)
        ]
        return all(any(args[at] == inner([t])[0] for args in matching) for at, t in enumerate(terms) if t[0] == "+")


def _variables(atoms):
    return sorted({t for _, terms in atoms for t in terms if t not in CONSTANTS and not t.startswith("+")})


def _substitutions(variables):
    for constants in itertools.product(CONSTANTS, repeat=len(variables)):
        chosen = dict(zip(variables, constants, strict=True))
        yield lambda terms, chosen=chosen: tuple(chosen.get(term, term) for term in terms)


def _summations(terms):
    return _substitutions([term for term in terms if term.startswith("+")])


def agree(found, expected, relative=1e-4):
    return math.isclose(found, expected, rel_tol=relative, abs_tol=relative / 20)
