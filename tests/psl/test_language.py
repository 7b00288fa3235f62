import math
import random

import pytest
from psl.random_programs import RandomProgram

from jointcausal import InputError, psl


def test_a_rule_knows_its_text_place_and_atoms():
    soft, hard = psl.parse("# two rules\n2.5: Near(A, B) /* why */ &\n  !Dry(A) -> Wet(B) ^2\nWet(+A) <= 1 .", "x.psl")
    assert (soft.text, soft.source, soft.line) == ("2.5: Near(A, B) & !Dry(A) -> Wet(B) ^2", "x.psl", 2)
    assert (soft.weight, soft.squared, soft.hard, hard.hard, hard.line) == (2.5, True, False, True, 4)
    assert [(a.predicate, a.arity, a.sign) for a in soft.atoms] == [
        ("Near", 2, -1),
        ("Dry", 1, 1),
        ("Wet", 1, 1),
    ]


@pytest.mark.parametrize(
    "rules",
    [
        ["1: P(X) = 1", "Q(X) <= 1 ."],
        ["1: P(X) = 1", "Q(X) -> P(X) ."],
        ["1: P(X) = Q(X)", "-1 * P(X) <= 0 ."],
        ["1: P(X) -> Q(X)", "(X != Y) & R(X, Y) -> Q(X) ."],
        ["1: P(X) <= 2\nQ(X)", "2: !P(X)"],
        ["1: P(X) <= Q(X)\n- 2 * R(X, X)", "!P(X) ."],
    ],
)
def test_a_soft_rule_ends_where_the_next_begins(rules):
    assert [rule.text for rule in psl.parse("\n".join(rules))] == [rule.replace("\n", " ") for rule in rules]


def test_constants_keep_their_escapes_and_comment_marks():
    (rule,) = psl.parse(r"""1: P(X, 'it\'s # // "x"\t\\') -> Q("a'b")""")
    assert rule.constants == ('it\'s # // "x"\t\\', "a'b")


@pytest.mark.parametrize(
    ("text", "spot", "message"),
    [
        ("1: P(X) -> Q(X) & R(X)", "& R", "head joins atoms with \\| only"),
        ("1: P(X) | Q(X) -> R(X)", "| Q", "body joins atoms with & only"),
        ("1: !(P(X) & Q(X))", "!(", "not to a group"),
        ("-2: !P(X)", "-2", "negative weight -2"),
        ("1: P(Gene) -> Q(Gen)", "Q(", "unbound variable Gen.*Did you mean 'Gene'"),
        ("1: P(X)", "P(", "prior in favour"),
        ("1: P(X) -> Q(X) .", ".", "period marks a hard rule"),
        ("P(X) -> Q(X) ^2", "^2", "ends with a period"),
        ("1: P(X) -> Q(X) ^3", "^3", "\\^1 or \\^2"),
        ("1: P(X) -> Q(X) ^ 2", "^ 2", "no space"),
        ("1: P(X) -> Q(3)", "3", "constant in quotes"),
        ("1: P(X) -> Q('a)", "'a", "never closed"),
        ("1: !P(X) /* open", "/*", "never closed"),
        ("1: P(X) → Q(X)", "→", "unexpected character"),
        ("1: P(X) * Q(X) <= 1", "*", "cannot be multiplied"),
        ("1: P(X) / 0 <= 1", "/", "division by zero"),
        ("1: P(+X) + Q(X) <= 1", "P(", "only once"),
        ("1: P(+X) <= |Y|", "|Y", "no atom sums over \\+Y"),
        ("1: P(+X) <= 1 {X: F(Z)}", "F(", "unbound variable Z"),
        ("1: P(+X) -> Q(X)", "P(", "only an arithmetic rule"),
        ("1: P(X) <= @Mean[1, 2]", "@", "unknown function"),
        ("1e99: !P(X)", "1e99", "at most 1e\\+30"),
    ],
)
def test_a_fault_gets_its_line_column_and_a_caret(text, spot, message):
    with pytest.raises(psl.RuleError, match=message) as caught:
        psl.parse("1: !Fine(X) ^2\n" + text, "x.psl")
    head, line, caret = str(caught.value).split("\n")
    assert head.startswith(f"x.psl, line 2, column {text.index(spot) + 1}:")
    assert line[caret.index("^") :].startswith(spot)


@pytest.mark.parametrize(
    "text",
    [
        "1: " + "(" * 50_000 + "P(X)" + ")" * 50_000 + " -> Q(X)",
        "1: " + "!" * 50_000 + "P(X)",
        "1: P(X) <= " + "-" * 50_000 + "1",
        "1: P(X) <= " + "@Min[1, " * 5000 + "1" + "]" * 5000,
        "1: P(+X) <= " + " + ".join(["|X|"] * 1000),
        "1: " + " & ".join(["P(X)"] * 20_000) + " -> Q(X)",
    ],
    ids=range(6),
)
def test_deep_or_endless_rules_are_refused_briefly(text):
    with pytest.raises(psl.RuleError) as caught:
        psl.parse(text)
    assert len(str(caught.value)) < 500


@pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")
def test_mangled_rules_run_or_give_a_located_error():
    rng, refused = random.Random(0), 0
    pieces = [*"()[]{}|&!~+-*/^.,:'\"@=<>%\\\n 019eXA", "->", "^2", "Link(", "|X|", "/*", "1e999", "\0", "é"]
    for seed in range(30):
        made = RandomProgram(seed)
        predicates = made.predicates()
        for _ in range(40):
            text = rng.choice(made.texts)
            for _ in range(rng.randint(1, 2)):
                at = rng.randrange(len(text) + 1)
                text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.choice([0, 1, 1, 4]) :]
            try:
                values = psl.infer(text, predicates).solution.values
                assert ((values >= 0) & (values <= 1)).all(), text
            except InputError as error:
                assert "line " in str(error), text
                refused += 1
    assert 600 < refused < 1190


def test_auto_may_follow_a_rule_that_ends_in_a_number():
    cap, hint = psl.parse("3: Causes(+A, B) <= 3\nauto: Hint(A, B) -> Causes(A, B)", auto=True)
    assert cap.text.endswith("<= 3") and cap.weight == 3
    assert math.isnan(hint.weight)
