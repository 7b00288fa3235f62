import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal.table import prepare

pytestmark = pytest.mark.filterwarnings("error::jointcausal.DataWarning")


def described(data, types=None):
    return {column.label: column for column in prepare(data, types)[1]}


def test_the_table_keeps_its_contract(clinic):
    table, columns = prepare(clinic)
    assert [column.label for column in columns] == list(clinic)
    assert table.names == tuple(sorted(clinic))
    assert dict(zip(table.names, table.levels, strict=True)) == dict.fromkeys(clinic, 0) | {
        "sex": 2,
        "smoker": 2,
        "stage": 3,
    }
    for name in "age", "income", "stage":
        np.testing.assert_array_equal(table.numbers(table.names.index(name)), clinic[name])
    assert table.values.flags.c_contiguous


def test_the_callers_data_are_left_alone():
    values = np.asfortranarray(np.random.default_rng(0).normal(size=(50, 3)))
    before = values.copy()
    assert list(described(values)) == [0, 1, 2]
    assert (values == before).all()


@pytest.mark.parametrize("dtype", [bool, "boolean", int, "Int8", float, "category", object, str, "bool[pyarrow]"])
def test_every_spelling_of_yes_and_no(dtype, clinic):
    table, _ = prepare(clinic.assign(smoker=(clinic.smoker == "yes").astype(dtype)))
    np.testing.assert_array_equal(table.values, prepare(clinic)[0].values)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "int64[pyarrow]", object, "string", "Sparse[float]"])
def test_gaps_in_numbers_of_every_dtype(dtype, clinic):
    age = described(clinic.assign(age=clinic.age.mask(clinic.index < 5).astype(dtype)))["age"]
    assert (age.kind, age.gaps) == ("continuous", 5)


@pytest.mark.parametrize("mark", ["", "NA", "?", "*", None])
def test_gap_marks_are_no_levels(mark, clinic):
    marked = clinic.astype(object).mask(np.eye(*clinic.shape, dtype=bool), mark)
    marked["sex"] = marked.sex.astype("category")
    found, clean = described(marked), described(clinic)
    assert all((found[k].kind, found[k].levels, found[k].gaps) == (c.kind, c.levels, 1) for k, c in clean.items())


def test_genotypes_keep_their_case_but_words_do_not(clinic):
    rng = np.random.default_rng(0)
    frame = clinic.assign(gene=rng.choice(["AABB", "AaBb", "aabb"], 400), arm=rng.choice(["drug", "Drug", "b"], 400))
    with pytest.warns(jc.DataWarning, match="merged.*: 'arm'.$"):
        columns = described(frame)
    assert (len(columns["gene"].levels), len(columns["arm"].levels)) == (3, 2)


def test_types_override_the_rule(clinic):
    columns = described(clinic, {"stage": "continuous", "age": "discrete", "sex": "ignore"})
    assert [columns[name].kind for name in ("stage", "age", "sex")] == ["continuous", "discrete", "set aside"]


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({"Age": "discrete"}, "Did you mean 'age'"),
        ({"age": "discreet"}, "Did you mean 'discrete'"),
        ({"sex": "continuous"}, "'sex' should hold numbers"),
        ("discrete", "'dose mg' has 2\\d\\d levels|'income' has \\d+ levels"),
        ({"sex": "ordinal"}, "'sex' is ordinal, but the order of '(fe)?male' in row 0 is not known"),
        ({"weight": "count"}, "'weight' is a count, but row 0 has"),
        (["age"], "one word or a dict"),
        ("ignore", "at least 2 usable columns"),
    ],
)
def test_faulty_types(types, message, clinic):
    with pytest.raises(jc.InputError, match=message):
        prepare(clinic, types)


@pytest.mark.parametrize("data", [np.zeros(30), {"a": [1]}, [[1, 2], [3]], None])
def test_other_things_are_no_table(data):
    with pytest.raises(jc.InputError, match="DataFrame, a 2-D array or a path"):
        prepare(data)


DAYS = pd.Series(pd.date_range("2020-01-01", periods=400))
UNUSABLE = {
    "constant": (1.5, "constant"),
    "blank": (None, "empty"),
    "number": (np.random.default_rng(0).permutation(400) + 100, "ID"),
    "PatientID": (np.arange(400) ** 2, "ID"),
    "code": ([f"P{row}" for row in range(400)], "ID"),
    "remark": ([f"seen in room {row % 300}" for row in range(400)], "free text"),
    "day": (DAYS, "dates"),
    "day as text": (DAYS.dt.strftime("%d/%m/%Y"), "dates"),
    "day as number": (DAYS.dt.strftime("%Y%m%d").astype(int), "dates"),
    "day as object": (DAYS.dt.date, "dates"),
    "nested": ([[row] for row in range(400)], "lists"),
}


@pytest.mark.parametrize("name", UNUSABLE)
def test_unusable_columns_are_set_aside_by_name(name, clinic):
    cells, reason = UNUSABLE[name]
    with pytest.warns(jc.DataWarning, match=f"'{name}' \\(.*{reason}"):
        table, columns = prepare(clinic.assign(**{name: cells}))
    assert columns[-1].kind == "set aside"
    np.testing.assert_array_equal(table.values, prepare(clinic)[0].values)


def test_duplicates_are_named(clinic):
    with pytest.warns(jc.DataWarning, match="'log age' \\(duplicate of 'age'\\)"):
        prepare(clinic.assign(**{"log age": np.log(clinic.age)}))
    with pytest.warns(jc.DataWarning, match="'years' \\(duplicate of 'age'\\)"):
        assert "years" not in prepare(clinic.assign(years=2020 - clinic.age))[0].names
    with pytest.warns(jc.DataWarning, match="Duplicate columns: 'grade' and 'stage'"):
        prepare(clinic.assign(grade=clinic.stage.map({0: "c", 1: "a", 2: "b"})))


@pytest.mark.parametrize("gaps", [0, 40])
def test_shares_of_a_whole_are_named(gaps, clinic):
    frame = clinic.assign(total=500 - clinic.age - 2 * clinic["dose mg"], age=clinic.age.mask(clinic.index < gaps))
    with pytest.warns(jc.DataWarning, match="collinear columns: 'age', 'dose mg', 'total'\\."):
        prepare(frame)


@pytest.mark.parametrize("shape", [(12, 300), (30, 300), (60, 50), (300, 1000)])
def test_gaussian_columns_are_left_as_they_are(shape):
    values = np.random.default_rng(0).normal(size=shape)
    assert {(column.kind, column.note) for column in described(values).values()} == {("continuous", "")}


def test_codes_for_gaps_are_blanked_and_reported(clinic):
    slips = clinic.index < 4
    frame = clinic.assign(**{name: clinic[name].mask(slips, 9999) for name in ("age", "income", "stage")})
    frame.loc[7, "age"] = -9999
    with pytest.warns(jc.DataWarning, match=r"'age' \(-9999, 9999\), 'income' \(9999\), 'stage' \(9999\)"):
        table, _ = prepare(frame)
    np.testing.assert_array_equal(table.values, prepare(frame.mask(frame.isin([9999, -9999])))[0].values)
    assert described(frame[["age", "income"]], "raw")["age"].gaps == 0


def test_a_small_subgroup_is_no_outlier(clinic, recwarn):
    assert described(clinic.assign(weight=clinic.weight + 1e6 * (clinic.index < 12)))["weight"].gaps == 0


@pytest.mark.parametrize(("value", "gaps"), [(5000, 0), (9999, 60)])
def test_a_common_far_value_that_bears_on_nothing_is_a_gap_only_if_it_looks_like_one(value, gaps, clinic, recwarn):
    lone = np.where(clinic.index < 60, value, np.random.default_rng(1).normal(size=len(clinic)))
    assert described(clinic.assign(lone=lone))["lone"].gaps == gaps
