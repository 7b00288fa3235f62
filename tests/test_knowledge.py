import pytest

import jointcausal as jc
from jointcausal.knowledge import constrain
from jointcausal.table import prepare

FILE = """Our assumptions
/knowledge
addtemporal

0 age sex site
1
2* "dose mg" income

forbiddirect
age sex

requiredirect
income weight"""
SAME = jc.Knowledge([["age", "sex", "site"], [], ["dose mg", "income"]], [("age", "sex")], [("income", "weight")], [2])


@pytest.fixture(scope="module")
def prepared(clinic):
    return prepare(clinic.assign(site="A"), {"site": "ignore"})


def test_constraints(prepared):
    found, names = constrain(SAME, *prepared), prepared[0].names
    later = ("dose mg", "income")
    assert {(names[a], names[b]) for a, b in zip(*found.forbidden.nonzero(), strict=True)} == {
        *((a, b) for a in later for b in ("age", "sex")),
        *(later, later[::-1], ("age", "sex")),
    }
    assert [(names[a], names[b]) for a, b in found.required] == [("income", "weight")]
    assert found.tiers.tolist() == [0, 2, 2, 0, -1, -1, -1]


@pytest.mark.parametrize(
    "text",
    [FILE, "\ufeff" + FILE.replace("\n", " \r\n"), FILE.replace("age sex", "age;sex;;").replace("0 ", "0\t")],
)
def test_tetrad_files(text, tmp_path):
    (tmp_path / "k.txt").write_bytes(text.encode())
    assert jc.Knowledge.read(tmp_path / "k.txt") == SAME


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("income weight", "income Weight", "line 13: 'Weight'.*Did you mean 'weight'"),
        ("forbiddirect", "forbidirect", "line 9.*Did you mean 'forbiddirect'"),
        ("requiredirect", "requiredirekt", "line 12.*Did you mean 'requiredirect'"),
        ("addtemporal", "addtemporl", "line 3.*Did you mean 'addtemporal'"),
        ("income weight", "dose mg weight", "line 13.*double quotes"),
        ('mg"', "mg", "line 7.*not closed"),
    ],
)
def test_faulty_files(old, new, message, prepared, tmp_path):
    (tmp_path / "k.txt").write_text(FILE.replace(old, new))
    with pytest.raises(jc.InputError, match=message):
        constrain(tmp_path / "k.txt", *prepared)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("age", "sex")], "forbidden": [("age", "sex")]}, "'age' -> 'sex'.*also forbidden"),
        ({"required": [("age", "sex")], "tiers": [["sex"], ["age"]]}, "'age' is in a later tier"),
        (
            {"required": [("age", "sex")], "tiers": [["sex", "age"]], "no_edges_within": [0]},
            "no edges within",
        ),
        ({"required": [("age", "sex"), ("sex", "stage"), ("stage", "age")]}, "cycle: .*'sex' -> 'stage'"),
        (
            {"required": [("age", "sex"), ("sex", "stage")], "tiers": [["stage"], [], ["age"]]},
            "later tier to an earlier: 'age' -> 'sex' -> 'stage'",
        ),
        ({"required": [("age", "age")]}, "itself"),
        ({"required": [("site", "age")]}, "'site' is set aside"),
        ({"tiers": [["age"], ["age"]]}, "two tiers"),
        ({"tiers": ["age", "sex"]}, "each tier must be a list"),
        ({"forbidden": ("age", "sex")}, "each forbidden edge must be a list"),
        ({"forbidden": [("age", "sexx")]}, "Did you mean 'sex'"),
        ({"tiers": [["age"]], "no_edges_within": [1]}, "no_edges_within"),
    ],
)
def test_contradictions_are_named(options, message, prepared):
    with pytest.raises(jc.InputError, match=message):
        constrain(jc.Knowledge(**options), *prepared)


def test_pgmpy_expert_knowledge(prepared):
    from pgmpy.causal_discovery import ExpertKnowledge

    options = {"forbidden": [("age", "sex")], "required": [("sex", "stage")], "tiers": [["age"], ["income"]]}
    theirs = ExpertKnowledge(
        forbidden_edges=options["forbidden"],
        required_edges=options["required"],
        temporal_order=options["tiers"],
    )
    found, wanted = constrain(theirs, *prepared), constrain(jc.Knowledge(**options), *prepared)
    assert (found.forbidden == wanted.forbidden).all()
    assert found.required.tolist() == wanted.required.tolist()


def test_tetrads_own_files(shared):
    files = sorted((shared / "data/real/tetrad-formats").glob("*.knowledge.txt"))
    assert [len(jc.Knowledge.read(path).tiers) for path in files] == [3, 4, 3, 2]
