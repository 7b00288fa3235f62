from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from jointcausal import DataWarning, InputError, psl
from jointcausal.psl import Predicate


def rows(*atoms):
    return pd.DataFrame([tuple(atom) for atom in atoms])


def texts(rules, *predicates, **options):
    program = psl.ground(psl.parse(rules), predicates, **options)
    return sorted(program.describe(np.arange(len(program))))


def test_infer_returns_the_targets_in_order_with_their_values():
    near = pd.DataFrame({"from": ["a", "a"], "to": ["b", "c"], "how": [1, 0.5]})
    wet = Predicate("Wet", 1, rows("a"), pd.DataFrame({"place": ["c", "b"]}, index=[7, 3]))
    found = psl.infer("3: Near(A, B) & Wet(A) -> Wet(B) ^2\n1: !Wet(A) ^2", [Predicate("Near", 2, near), wet])
    expected = pd.DataFrame({"place": ["c", "b"], "value": [0.375, 0.75]}, index=[7, 3])
    pd.testing.assert_frame_equal(found["Wet"], expected, atol=1e-4)
    assert found.objective == pytest.approx(0.75 + 0.1875)


def test_constants_stay_text():
    odd = ["x'); DROP TABLE Q; --", '"{0}"', "NA", "01", "1", "a\\b", "%s", "ß"]
    frame = pd.DataFrame({"x": odd})
    rules = "1: P(X) & X != 'x\\'); DROP TABLE Q; --' & X != '1' -> Q(X)\n0.1: !Q(X)"
    found = psl.infer(rules, [Predicate("P", 1, frame), Predicate("Q", 1, targets=frame)])
    assert found["Q"]["x"].tolist() == odd
    assert found["Q"]["value"].round(3).tolist() == [0, 1, 1, 1, 0, 1, 1, 1]
    described = found.program.describe(np.flatnonzero(found.program.rule == 1))
    assert [psl.parse(text)[0].constants[0] for text in described] == odd


def test_whole_numbers_match_across_dtypes():
    floats = Predicate("Q", 1, pd.DataFrame(np.array([[7, 0.5]])))
    assert texts("1: Q(A) -> !P(A)", floats, Predicate("P", 1, targets=rows([7]))) == ["1: Q('7') -> !P('7')"]


def test_numbers_sort_as_text_unless_declared_integers():
    both = rows([10], [2])
    assert texts("1: P(A) & P(B) & A % B -> !P(A)", Predicate("P", 1, targets=both))[0].endswith("!P('10')")
    numeric = Predicate("P", 1, targets=both, integers=(0,))
    assert texts("1: P(A) & P(B) & A % B -> !P(A)", numeric)[0].endswith("!P('2')")


def test_a_symmetric_predicate_has_one_variable_a_pair():
    adjacent = Predicate("Adj", 2, targets=rows("ab", "cb"), symmetric=True)
    found = psl.infer("1: Hint(A, B) -> Adj(A, B)", [adjacent, Predicate("Hint", 2, rows("bc"))])
    assert found["Adj"]["value"].round(3).tolist() == [0, 1]


def test_a_missing_target_is_named_or_skipped():
    predicates = Predicate("P", 1, rows("a", "b")), Predicate("Q", 1, targets=rows("a"))
    with pytest.raises(psl.RuleError, match=r"line 1, column 12: the rule needs Q\('b'\)"):
        texts("1: P(X) -> Q(X)", *predicates)
    assert texts("1: P(X) -> Q(X)", *predicates, skip_missing=True) == ["1: P('a') -> Q('a')"]


def test_unlisted_atoms_that_rules_want_are_found_and_hard_ones_reported():
    names = pd.CategoricalDtype(list("abc"))
    causes = Predicate("Causes", 2, targets=rows("ab").astype(names), unlisted_zero=True)
    hint = Predicate("Hint", 2, rows("ab", "bc"))

    def wanted(rule):
        return sorted(map("".join, psl.wanted_atoms(psl.parse(rule), [causes, hint])["Causes"].to_numpy()))

    assert wanted("1: Hint(A, B) -> Causes(A, B)") == wanted("1: Causes(A, B) >= Hint(A, B)") == ["bc"]
    assert wanted("1: Hint(A, B) -> !Causes(A, B)") == wanted("1: Causes(+A, 'b') >= 1") == []
    assert wanted("1: Causes(+A, 'c') >= 1 {A: A != 'c'}") == ["ac", "bc"]
    for rule, named in [
        ("Hint(A, B) -> Causes(A, B) .", "Hint('b', 'c')"),
        ("Causes(+A, B) >= 1 .", "+A, 'a')"),
    ]:
        with pytest.raises(psl.UnsatisfiableError) as caught:
            psl.infer(rule, [causes, hint])
        assert named in str(caught.value)


def test_a_repeated_clause_is_skipped_with_a_warning():
    with pytest.warns(DataWarning, match="line 2.*repeats.*line 1"):
        found = psl.infer(
            "1: P(X) -> Q(X)\n5: q(X) | !P(X)\n2: !Q(X)",
            [Predicate("P", 1, rows("a")), Predicate("Q", 1, targets=rows("a"))],
        )
    assert found.objective == pytest.approx(1)


@pytest.mark.parametrize(
    ("rule", "predicate", "message"),
    [
        ("1: !Frend(A)", Predicate("Friend", 1), "unknown predicate Frend. Did you mean 'Friend'"),
        ("1: !P(A, B)", Predicate("P", 1), "P takes 1 argument, not 2"),
        ("1: P(+A) <= 1 {A: P(A)}", Predicate("P", 1, targets=rows("a")), "only closed predicates"),
        ("", Predicate("P", 1, rows("a", "a")), r"P\('a'\) is listed twice"),
        ("", Predicate("P", 1, rows("a"), rows("a")), "both as an observation and as a target"),
        ("", Predicate("P", 2, targets=rows("ab", "ba"), symmetric=True), "twice, counting either order"),
        ("", Predicate("P", 1, rows(["a", 1], ["b", 1.5])), "row 2 has the value 1.5"),
        ("", Predicate("P", 1, rows(["a", None])), "row 1 has the value None"),
        ("", Predicate("P", 1, rows(["a"], [None])), "row 2 lacks an argument"),
        ("", Predicate("P", 1, rows("abc")), "3 columns"),
        ("", Predicate("P", 1, [["a"]]), "must be a DataFrame"),
    ],
)
def test_faults_are_named(rule, predicate, message):
    with pytest.raises(InputError, match=message):
        psl.infer(rule, [predicate])


def test_a_huge_grounding_is_refused_with_its_estimate():
    many = Predicate("P", 1, targets=pd.DataFrame({"x": range(5000)}))
    with pytest.raises(psl.TooLargeError, match=r"about 12[45],\d{3},\d{3},\d{3} potentials.*line 2"):
        texts("1: !P(A)\n1: P(A) & P(B) & P(C) -> !P(A)", many)


def test_joins_follow_the_data_whatever_the_order_of_the_atoms():
    size = 50_000  # any product of two of these relations would be refused
    chain = pd.DataFrame({"a": range(size), "b": range(1, size + 1)})
    nodes = Predicate("P", 1, targets=chain[["a"]])
    rules = "1: P(A) & P(D) & Next(A, B) & Next(C, D) & Next(B, C) -> !P(B)\n1: P(A) & P(B) & A == B -> !P(A)"
    program = psl.ground(psl.parse(rules), [nodes, Predicate("Next", 2, chain)])
    assert np.bincount(program.rule).tolist() == [size - 3, size]


def test_wide_keys_are_matched_exactly():
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.integers(3000, size=(2000, 8)))
    other = pd.concat(
        [wide[:500], wide[500:].assign(x=lambda frame: frame[7] + 1).drop(columns=7).rename(columns={"x": 7})]
    )
    atom = "(A, B, C, D, E, F, G, H)"
    assert len(texts(f"1: P{atom} -> !Q{atom}", Predicate("P", 8, wide), Predicate("Q", 8, targets=other))) == 500


def test_a_subset_keeps_its_potentials_and_their_names():
    pairs = Predicate("L", 2, targets=rows(*combinations("abcd", 2)))
    program = psl.ground(psl.parse("1: L(A, B) & L(B, C) -> L(A, C)\n2: L(A, +B) <= 1 ^2"), [pairs])
    values, chosen = np.linspace(1, 0.5, 6), [5, 0, 4]
    part = program.subset(chosen)
    assert part.describe([0, 1, 2]) == program.describe(chosen)
    assert part.losses(values).tolist() == program.losses(values)[chosen].tolist()
    assert part.objective(values) > 0
