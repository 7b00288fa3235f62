"""Rule text to rules, by recursive descent.

A soft rule has no terminator, so `1: P(X) = 1` followed by `Q(X) <= 1 .` needs more lookahead than an LR
grammar has. In outline:

    rule     = number ":" formula ["^1" | "^2"] filter*  |  formula "." filter*
    formula  = logic [("->" | "<-") logic]  |  sum ("=" | "<=" | ">=") sum
    logic    = literals joined by "&" and "|"
    literal  = "!"* (atom | term comparator term | "(" logic ")")
    sum      = factors joined by "+", "-", "*" and "/"
    factor   = "-"* (number | "|" name "|" | function "[" sum "," sum "]" | atom | "(" sum ")")
    filter   = "{" name ":" logic "}"
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from jointcausal.psl import forms
from jointcausal.psl.forms import MAX_DEPTH, Linear
from jointcausal.psl.syntax import Atom, Comparison, Connective, Count, Formula, Place, Rule, Term, Variable
from jointcausal.psl.tokens import Token, one_line, tokenize, unquote

MAX_RULE_TOKENS = 5000

_COMPARATORS = {"==": "==", "!=": "!=", "-": "!=", "%": "<"}
_RELATIONS = ("=", "<=", ">=")
_FUNCTIONS = {"@min": np.minimum, "@max": np.maximum}
_T = TypeVar("_T")


def parse(text: str, source: str = "rules", auto: bool = False) -> list[Rule]:
    """The rules in `text`. A fault raises `RuleError`, which calls the text `source`.

    With `auto`, that word may stand for a weight, which is then NaN.
    """
    parser = _Parser(text, source, auto)
    rules = []
    while parser.peek() != "end":
        rules.append(parser.rule())
    return rules


class _Parser:
    def __init__(self, text: str, source: str, auto: bool) -> None:
        self.text, self.source, self.auto = text, source, auto
        self.tokens = tokenize(text, source)
        self.at = self.rule_start = self.depth = 0
        self.may_end = False  # on the right side of a soft rule, which the next rule may follow at any point
        self.counted: dict[str, Place] = {}

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)].kind

    def here(self) -> Place:
        return Place(self.source, self.text, self.tokens[self.at].start)

    def take(self) -> Token:
        if self.at - self.rule_start > MAX_RULE_TOKENS:
            raise self.here().error(f"the rule is longer than {MAX_RULE_TOKENS} words and symbols")
        self.at += 1
        return self.tokens[self.at - 1]

    def skip(self, kind: str) -> bool:
        return self.peek() == kind and bool(self.take())

    def expect(self, kinds: tuple[str, ...], wanted: str) -> Token:
        if self.peek() not in kinds:
            found = "the end of the rules" if self.peek() == "end" else repr(self.tokens[self.at].text[:40])
            raise self.here().error(f"expected {wanted}, found {found}")
        return self.take()

    def nested(self, read: Callable[[], _T]) -> _T:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.here().error(f"nested more than {MAX_DEPTH} deep")
        inner = read()
        self.depth -= 1
        return inner

    def rule(self) -> Rule:
        self.rule_start, self.counted, place = self.at, {}, self.here()
        weight = self.weight()
        blank = Rule("", place, weight, squared=False, logical=False, terms=(), constant=0.0)
        rule = self.arithmetic(blank) if self.is_arithmetic() else self.logical(blank)
        squared = self.ending(rule.hard)
        filters = self.filters(rule)
        text = one_line(self.tokens[self.rule_start : self.at])
        rule = replace(rule, text=text, squared=squared, filters=filters, counted=frozenset(self.counted))
        forms.check_variables(rule, self.counted)
        return rule

    def weight(self) -> float:
        place = self.here()
        if self.peek() == "-" and self.peek(1) == "number" and self.peek(2) == ":":
            raise place.error(f"negative weight -{self.tokens[self.at + 1].text}; negate the rule's head instead")
        if self.peek(1) != ":":
            return math.inf
        if self.tokens[self.at].text.casefold() == "auto":
            if not self.auto:
                raise place.error("only the methods 'joint' and 'cn-psl' estimate a weight; write a number")
            self.at += 2
            return math.nan
        weight = self.number()
        self.take()
        return weight

    def number(self) -> float:
        place = self.here()
        return forms.bounded(float(self.expect(("number",), "a number").text), place)

    def ending(self, hard: bool) -> bool:
        """Read the period or exponent, and tell whether the rule is squared."""
        place = self.here()
        if hard:
            if self.peek() not in (".", "exponent"):
                place = replace(place, offset=self.tokens[self.at - 1].end)
            if not self.skip("."):
                raise place.error("a rule without a weight is hard and ends with a period")
            return False
        exponent = self.take().text if self.peek() == "exponent" else "^1"
        if exponent not in ("^1", "^2") or self.peek() == "%":
            raise place.error("the exponent is ^1 or ^2, with no space after the caret")
        if self.peek() == ".":
            raise self.here().error("a period marks a hard rule, which has no weight; remove one of the two")
        return exponent == "^2"

    def is_arithmetic(self) -> bool:
        """The first operand, or the symbol after it, tells the two kinds of rule apart."""
        ahead = 0
        while self.peek(ahead) == "(":
            ahead += 1
        if self.peek(ahead) != "name" or self.peek(ahead + 1) != "(":
            return self.peek(ahead) in ("number", "-", "|", "function")
        while self.peek(ahead) not in (")", "end"):
            ahead += 1
        while self.peek(ahead) == ")":
            ahead += 1
        return self.peek(ahead) in ("+", "-", "*", "/", *_RELATIONS)

    def logical(self, rule: Rule) -> Rule:
        first = self.logic()
        if self.skip("->"):
            return forms.clause(rule, first, self.logic())
        if self.skip("<-"):
            return forms.clause(rule, self.logic(), first)
        return forms.clause(rule, None, first)

    def logic(self) -> Formula:
        return self.joined("|", lambda: self.joined("&", self.literal))

    def joined(self, operator: str, read: Callable[[], Formula]) -> Formula:
        parts = [read()]
        place = self.here()
        while self.skip(operator):
            parts.append(read())
        return parts[0] if len(parts) == 1 else Connective(operator, tuple(parts), place)

    def literal(self) -> Formula:
        place = self.here()
        if self.skip("!"):
            return Connective("!", (self.nested(self.literal),), place)
        if self.skip("("):
            inner = self.nested(self.logic)
            self.expect((")",), "')'")
            return inner
        if self.peek(1) == "(" or self.peek() not in ("name", "constant"):
            return self.atom()
        left = self.term()
        operator = self.expect(tuple(_COMPARATORS), "arguments in brackets, or a comparison such as '!='")
        return Comparison(_COMPARATORS[operator.kind], (left, self.term()), place)

    def atom(self) -> Atom:
        place = self.here()
        name = self.expect(("name",), "an atom such as Name(A, B)").text
        self.expect(("(",), f"'(' and the arguments of {name}")
        arguments = [self.argument()]
        while self.expect((",", ")"), "',' or ')'").kind == ",":
            arguments.append(self.argument())
        return Atom(name, tuple(arguments), place)

    def argument(self) -> Term:
        if self.skip("+"):
            return Variable(self.expect(("name",), "a summation variable").text, summed=True)
        return self.term()

    def term(self) -> Term:
        place = self.here()
        token = self.expect(("name", "constant"), "a variable, or a constant in quotes")
        return Variable(token.text) if token.kind == "name" else unquote(token.text, place)

    def arithmetic(self, rule: Rule) -> Rule:
        left = self.sum()
        relation = self.expect(_RELATIONS, "'=', '<=' or '>='").kind
        self.may_end = not rule.hard
        right = self.sum()
        self.may_end = False
        return forms.inequality(rule, left, relation, right)

    def hard_rule_follows(self) -> bool:
        """Whether a new line starts here, and with it a rule that ends in a period."""
        if not self.may_end or self.depth:
            return False
        if "\n" not in self.text[self.tokens[self.at - 1].end : self.tokens[self.at].start]:
            return False
        kinds = map(self.peek, range(MAX_RULE_TOKENS))
        return next((kind for kind in kinds if kind in (".", ":", "exponent", "end")), "") == "."

    def sum(self) -> Linear:
        total = self.product()
        while self.peek() in ("+", "-"):
            if self.peek() == "-" and self.peek(1) == "number":
                attached = self.tokens[self.at].end == self.tokens[self.at + 1].start
                if self.peek(2) == ":" or (attached and self.hard_rule_follows()):
                    break
            place = self.here()
            sign = 1.0 if self.take().kind == "+" else -1.0
            total = total.plus(self.product().times(Linear(sign), place), place)
        return total

    def product(self) -> Linear:
        total = self.factor()
        while True:
            place = self.here()
            if self.skip("/"):
                total = total.over(self.factor(), place)
            elif self.skip("*") or (not total.atoms and self.atom_follows()):
                total = total.times(self.factor(), place)
            else:
                return total

    def atom_follows(self) -> bool:
        """Whether the next name belongs to this rule, and is not the start or the `auto:` of another."""
        return self.peek() == "name" and self.peek(1) != ":" and not self.hard_rule_follows()

    def factor(self) -> Linear:
        place = self.here()
        if self.peek() == "number":
            return Linear(self.number())
        if self.peek() == "name":
            return Linear(0.0, (self.atom(),))
        token = self.expect(("-", "(", "|", "function"), "a number or an atom")
        if token.kind == "-":
            return self.nested(self.factor).times(Linear(-1.0), place)
        if token.kind == "function":
            return self.function(token.text, place)
        if token.kind == "(":
            inner = self.nested(self.sum)
            self.expect((")",), "')'")
            return inner
        name = self.expect(("name",), "a summation variable").text
        self.expect(("|",), "'|'")
        self.counted[name] = place
        return Linear(Count(name))

    def function(self, name: str, place: Place) -> Linear:
        if name.lower() not in _FUNCTIONS:
            raise place.error(f"unknown function {name}; there are @Min and @Max")
        closing = "]" if self.expect(("[", "("), "'['").kind == "[" else ")"
        left = self.nested(self.sum)
        self.expect((",",), f"',' and the second argument of {name}")
        right = self.nested(self.sum)
        self.expect((closing,), f"'{closing}' after two arguments")
        if left.atoms or right.atoms:
            raise place.error(f"{name} takes numbers and counts, not atoms")
        return Linear(forms.combine(_FUNCTIONS[name.lower()], left.constant, right.constant, place))

    def filters(self, rule: Rule) -> dict[str, Formula]:
        filters: dict[str, Formula] = {}
        while self.skip("{"):
            place = self.here()
            name = self.expect(("name",), "a summation variable").text
            if not any(name in atom.summed for atom in rule.terms):
                raise place.error(f"the filter is on {name}, but no atom sums over +{name}")
            if name in filters:
                raise place.error(f"{name} has a filter already; join the two with &")
            self.expect((":",), "':'")
            filters[name] = self.logic()
            self.expect(("}",), "'}'")
        return filters
