import pandas as pd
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
WITH_COMMAS = """/knowledge comma
addtemporal
0 age, sex,site
1
2* dose mg, "income"
forbiddirect
age, sex
requiredirect
income,weight"""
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
    [
        FILE,
        "\ufeff" + FILE.replace("\n", " \r\n"),
        FILE.replace("age sex", "age;sex;;").replace("0 ", "0\t"),
        WITH_COMMAS,
    ],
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
        ("requiredirect", "requiredgroup", "line 13.*line of effects"),
        ("requiredirect", "tierstructure B", "line 12.*not read"),
        ("income weight", "income x*", "line 13.*matches no column"),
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
        ({"required": [("sex", "age")], "exogenous": ["age"]}, "'age' is exogenous"),
        ({"required": [("sex", "stage")], "forbidden": [("s*", "st*")]}, "also forbidden"),
        ({"required": [("age", "sex")], "tiers": [["age"], [], ["sex"]], "only_next_tier": [0]}, "only the next"),
        ({"exogenous": "age"}, "exogenous must be a list"),
        ({"exogenous": ["x*"]}, "matches no column"),
        ({"tiers": [["s*"], ["*x"]]}, "'sex' is in two tiers"),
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


def stated(text, prepared, tmp_path):
    """The forbidden arcs and the required ones."""
    (tmp_path / "k.txt").write_text(f"/knowledge\n{text}")
    found, names = constrain(tmp_path / "k.txt", *prepared), prepared[0].names
    arcs = zip(*found.forbidden.nonzero(), strict=True), found.required
    return tuple({f"{names[a]}>{names[b]}" for a, b in pairs} for pairs in arcs)


@pytest.mark.parametrize(
    ("text", "forbidden", "required"),
    [
        ("", "", ""),
        ("forbiddirect\ns* age", "sex>age smoker>age stage>age", ""),
        ("requiredirect\ns* stage", "", "sex>stage smoker>stage"),
        ("addtemporal\n1 stage\n2 s*", "sex>stage smoker>stage", ""),
        ("forbiddengroup\nage sex\n\nweight inc*", "age>weight age>income sex>weight sex>income", ""),
        ("requiredgroup\nage sex\nstage\nstage\nweight stage", "", "age>stage sex>stage stage>weight"),
        ("addtemporal\n1- age\n2 sex\n3 stage", "sex>age stage>age stage>sex age>stage", ""),
        ("addtemporal\n1*- age sex\n2\n3 stage", "age>sex sex>age stage>age stage>sex age>stage sex>stage", ""),
    ],
)
def test_what_a_file_forbids_and_requires(text, forbidden, required, prepared, tmp_path):
    assert stated(text, prepared, tmp_path) == (set(forbidden.split()), set(required.split()))


def test_a_star_in_a_name_is_no_wildcard(clinic):
    prepared = prepare(clinic[["age", "income", "weight"]].set_axis(["a*b", "ab", "c"], axis=1))
    assert constrain(jc.Knowledge(forbidden=[("a*b", "c")]), *prepared).forbidden.sum() == 1


def test_an_index_is_a_list(prepared):
    from pgmpy.causal_discovery import ExpertKnowledge

    tiers = [pd.Index(["age", "sex"]), pd.Index([]), pd.Index(["income", "weight"])]
    assert jc.Knowledge(tiers, exogenous=tiers[0]) == jc.Knowledge(list(map(list, tiers)), exogenous=["age", "sex"])
    assert constrain(ExpertKnowledge(temporal_order=tiers), *prepared).tiers.tolist() == [0, -1, 1, 0, -1, -1, 1]


def test_an_exogenous_column_has_no_causes(clinic, tmp_path):
    jc.discover(clinic, method="fges", knowledge=jc.Knowledge(exogenous=["stage"])).save(tmp_path / "r.json")
    result = jc.load(tmp_path / "r.json")
    assert result.matrix().loc["stage", "smoker"] == 1
    assert not result.matrix()["stage"].any()
    assert "forbidden" in str(result.explain("stage", "smoker"))


def test_tetrads_own_files(shared):
    files = sorted((shared / "data/real/tetrad-formats").glob("*.knowledge.txt"))
    assert [len(jc.Knowledge.read(path).tiers) for path in files] == [3, 4, 3, 2]
