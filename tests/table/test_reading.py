import gzip
import re
import warnings

import numpy as np
import pandas as pd
import pytest

import jointcausal as jc
from jointcausal.table import clean_facts, limits, prepare, read_table
from jointcausal.table.interventions import split_interventions


def assert_same_table(data, clean):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jc.DataWarning)
        (found, _), (wanted, _) = prepare(data), prepare(clean)
    assert found.names == wanted.names
    assert found.levels.tolist() == wanted.levels.tolist()
    np.testing.assert_allclose(found.values, wanted.values, atol=1e-9)


def written(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.fixture
def gappy(clinic):
    return clinic.assign(**{name: clinic[name].mask(clinic.index % 17 == 3) for name in ("dose mg", "sex")})


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


SAVED_AS = {
    "tabs": lambda frame: csv(frame, sep="\t"),
    "spaces": lambda frame: csv(frame, sep=" ", na_rep="NA"),
    "pipes": lambda frame: csv(frame, sep="|"),
    "semicolons and decimal commas": lambda frame: csv(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: csv(frame, decimal=","),
    "thousands": lambda frame: csv(frame.assign(income=frame.income.map("{:,}".format))),
    "german thousands": lambda frame: csv(
        frame.assign(income=frame.income.map("{:,}".format).str.replace(",", ".")), sep=";", decimal=","
    ),
    "units": lambda frame: csv(frame.assign(weight=frame.weight.map("{} kg".format))),
    "mark and windows": lambda frame: "\ufeff" + csv(frame, lineterminator="\r\n"),
    "old mac": lambda frame: csv(frame, lineterminator="\r"),
    "title": lambda frame: "Clinic export\n\n" + csv(frame),
    "title with commas": lambda frame: "Clinic, wave 2, site A, final, checked, 2021\n" + csv(frame),
    "title in cells": lambda frame: "Study,clinic,wave,two,,,\n" + csv(frame),
    "padded title": lambda frame: "Clinic export,,,,,,\n,,,,,,\n" + csv(frame),
    "separator hint": lambda frame: "sep=;\n" + csv(frame, sep=";"),
    "empty rows": lambda frame: csv(frame).replace("\n", "\n\n,,,,,,\n  \n", 5) + "\n\n",
    "footer": lambda frame: csv(frame) + "\nSource: the clinic\n",
    "totals": lambda frame: csv(frame) + "Total,1900.5,,81000,5000.25,,300\n",
    "index": lambda frame: csv(frame, index=True),
    "row names from R": lambda frame: csv(frame, index=True, index_label=False, sep="\t"),
    "stray spaces": lambda frame: csv(frame).replace(",", " , "),
    "trailing separators": lambda frame: csv(frame).replace("\n", ",\n"),
    "trailing separators below the header": lambda frame: csv(frame).replace("\n", ",\n").replace(",\n", "\n", 1),
    "mixed case": lambda frame: csv(frame).replace("female", "Female", 7),
    **{f"gaps as {mark}": lambda frame, mark=mark: csv(frame, na_rep=mark) for mark in ("NA", "?", "*", " ? ")},
    "Stata's gaps": lambda frame: csv(frame.assign(**{"dose mg": frame["dose mg"].astype(object).fillna(".a")})),
    "a line of units": lambda frame: csv(frame).replace("\n", "\nyears,mg,,EUR,g,,\n", 1),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_table(form, gappy, tmp_path):
    assert_same_table(written(tmp_path, SAVED_AS[form](gappy)), gappy)


def test_excel_and_parquet(gappy, tmp_path):
    gappy.to_parquet(tmp_path / "t.parquet")
    assert_same_table(tmp_path / "t.parquet", gappy)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        gappy.to_excel(book, sheet_name="data", startrow=2, startcol=1, index=False)
        book.sheets["data"]["A1"] = "Clinic export"
        gappy.head().to_excel(book, sheet_name="notes")
    with pytest.warns(jc.DataWarning) as said:
        frame = read_table(tmp_path / "t.xlsx")
    assert re.search("several sheets.*title above line 3", " ".join(str(warning.message) for warning in said))
    assert_same_table(frame, gappy)


def test_a_file_without_names_loses_no_row(clinic, tmp_path):
    with pytest.warns(jc.DataWarning, match="line 1 holds data"):
        frame = read_table(written(tmp_path, csv(clinic, header=False)))
    assert frame.shape == clinic.shape


def test_numbered_columns_are_names(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (30, 3)))
    assert read_table(written(tmp_path, csv(frame))).shape == (30, 3)


def test_none_is_a_category(tmp_path):
    text = "pain,x\n" + "".join(f"{word},{row % 7}\n" for row, word in enumerate(["None", "Mild", "-"] * 10))
    assert sorted(prepare(written(tmp_path, text))[1][0].levels) == ["-", "Mild", "None"]


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        (90, "50,2.5,male,900,yes,1", "line 90: 6 cells"),
        (90, "50,2,5,male,900,800.5,yes,1", "line 90: 8 cells"),
        (2, "50,2,5,male,900,800.5,yes,1", "line 2: 8 cells"),
        (90, "second batch", "line 90: 1 cells"),
        (90, "50,low,male,900,800.5,yes,1", "'dose mg'.*line 90 has 'low'"),
        (90, "136A,2.5,male,900,800.5,yes,1", "line 90 has '136A'.*--types age=ignore"),
        (90, "50,inf,male,900,800.5,yes,1", "'dose mg'.*infinite.*line 90"),
        (90, "age,dose mg,sex,income,weight,smoker,stage", "line 90"),
        (90, '50,2.5,"male,900,800.5,yes,1', "line 90|quote"),
        (1, "age,dose,sex,income,weight,smoker", "line 1: 6 names"),
        (1, "age,dose,sex,age,weight,smoker,stage", "Duplicate column names: 'age'"),
    ],
)
def test_a_faulty_line_is_named(line, text, message, clinic, tmp_path):
    lines = csv(clinic).splitlines()
    lines[line - 1] = text
    with pytest.raises(jc.InputError, match=message):
        prepare(written(tmp_path, "\n".join(lines)))


def test_a_repeated_header_is_no_category(clinic, tmp_path):
    text = csv(clinic[["sex", "smoker", "stage"]])
    with pytest.raises(jc.InputError, match="line 402 repeats the header"):
        prepare(written(tmp_path, text + text))


def test_a_line_of_units_is_no_category(clinic, tmp_path):
    text = csv(clinic[["sex", "stage"]]).replace("\n", "\n,points\n", 1)
    with pytest.raises(jc.InputError, match="line 2 has 'points'"):
        prepare(written(tmp_path, text))


@pytest.mark.parametrize("cell", ["1,250", "1.250"])
def test_an_ambiguous_mark_is_refused(cell, tmp_path):
    with pytest.raises(jc.InputError, match="decimals or thousands"):
        prepare(written(tmp_path, f"a;b\n{cell};1\n" + "".join(f"{900 + k};{k % 3}\n" for k in range(20))))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b\n", "too few rows"),
        ("t.csv", bytes(range(256)), "not text"),
        ("t.csv.gz", b"a,b\n", "cannot be unpacked"),
        ("t.csv.gz", gzip.compress(b"a,b\n" * 99)[:-12], "cannot be unpacked"),
        ("t.zip", b"a,b\n", "cannot be unpacked"),
        ("t.feather", b"a,b\n", "Feather"),
        ("t.dta", b"a,b\n", "Stata"),
        ("t.sav", b"a,b\n", "SPSS"),
        ("t.por", b"a,b\n", "SPSS"),
        ("t.xpt", b"a,b\n", "SAS"),
        ("t.sas7bdat", b"", "SAS"),
        ("t.xlsx", b"a,b\n", "workbook"),
        ("t.parquet", b"a,b\n", "Parquet"),
    ],
)
def test_an_unreadable_file_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(jc.InputError, match=message):
        prepare(tmp_path / name)


def test_limits(clinic, tmp_path, monkeypatch):
    with pytest.raises(jc.InputError, match="20,001 columns"):
        prepare(np.zeros((10, 20_001)))
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(jc.InputError, match="more than 100 rows"):
        read_table(written(tmp_path, csv(clinic)))


NAMES = ["age", "dose mg", "sex"]


@pytest.mark.parametrize(
    "text",
    [
        "cause,effect,value\nage,dose mg,0.5\nsex,age,1\n",
        "age\tdose mg\t0.5\nsex\tage\n",
        "\ufeffHints;;\r\nvon;nach;Wert\r\n\r\n age ;dose mg;0,5\r\nsex;age;1\r\n;;\r\n",
        ",0,1,2\n0,age,dose mg,50%\n1,sex,age,yes\n",
        'sex age\nage "dose mg" .5\nsex age\n',
    ],
)
@pytest.mark.filterwarnings("ignore:.*title")
def test_fact_files(text, tmp_path):
    facts = clean_facts(written(tmp_path, text), "Hint", 2, NAMES)
    assert facts.to_numpy().tolist() == [["age", "dose mg", 0.5], ["sex", "age", 1.0]]


def test_facts_may_name_other_things(tmp_path):
    facts = clean_facts(written(tmp_path, "gene,pathway\nage,MAPK\n"), "In", 2, NAMES, [0])
    assert facts.to_numpy().tolist() == [["age", "MAPK", 1.0]]
    assert clean_facts(written(tmp_path, "dose mg\nage\n"), "Early", 1, NAMES)[0].tolist() == NAMES[:2]
    assert clean_facts(pd.DataFrame([[0, 1, 0.5]]), "Hint", 2, ["0", "1"]).iloc[0].tolist() == ["0", "1", 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nAge,sex\n", "line 2: .*'Age'.*Did you mean 'age'"),
        ("age,sexx\n", "line 1: .*'sexx'.*Did you mean 'sex'"),
        ("age,sex,high\n", "line 1: a truth value"),
        ("age,sex,1.5\n", "line 1: a truth value"),
        ("a,b,value\nage,sex,\nsex,age,0.5\n", "line 2: a truth value"),
        ("age,sex,1\nage,sex,0.5\n", "line 2.*two truth values"),
        ("age,sex\nage\n", "line 2: Hint takes 2 arguments"),
    ],
)
def test_faulty_facts_are_named(text, message, tmp_path):
    with pytest.raises(jc.InputError, match=message):
        clean_facts(written(tmp_path, text), "Hint", 2, NAMES)


def test_interventions_from_a_column():
    frame = pd.DataFrame({"a": 0, "b": 0, "set": [0, 2, "a", "a + b", None, "none"]})
    rest, masks = split_interventions(frame, "set")
    assert list(rest) == ["a", "b"]
    assert {name: np.flatnonzero(rows).tolist() for name, rows in masks.items()} == {"a": [2, 3], "b": [1, 3]}
    with pytest.raises(jc.InputError, match="row 1: 2 is not the number"):
        split_interventions(frame[["a", "set", "b"]], "set")
