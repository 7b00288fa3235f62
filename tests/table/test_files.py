"""Encodings, archives, other programs' formats, headers, and the options that settle them."""

import bz2
import gzip
import lzma
import sys
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import jointcausal as jc
from jointcausal.table import limits, prepare
from jointcausal.table.sources import as_frame

pytestmark = pytest.mark.filterwarnings("ignore::jointcausal.DataWarning")


@pytest.fixture
def table(clinic):
    return clinic.rename(columns={"dose mg": "dose"})


@pytest.fixture
def answers():
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.choice(["Agree", "Neutral", "Disagree"], 80) for name in ("Q1", "Q2", "Q3")})


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def assert_reads_as(path, wanted, **options):
    assert_frame_equal(jc.read_table(path, **options).reset_index(drop=True), wanted, check_dtype=False)


def columns(data, types=None):
    return {column.name: column for column in prepare(data, types)[1]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("row", [0, 7999])
def test_one_accent_anywhere_is_read(encoding, row, table, saved):
    long = pd.concat([table] * 20, ignore_index=True)
    long.loc[row, "sex"] = "Süd €"
    assert_reads_as(saved(csv(long).encode(encoding)), long)


def test_ascii_needs_no_detector(table, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "chardet", None)
    assert_reads_as(saved(csv(table)), table)


def test_another_encoding_can_be_named(table, saved):
    polish = table.rename(columns={"sex": "płeć"})
    path = saved(csv(polish).encode("cp1250"))
    with pytest.warns(jc.DataWarning, match="Windows-1252.*--encoding"):
        jc.read_table(path)
    assert_reads_as(path, polish, encoding="cp1250")


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(suffix, module, table, saved):
    assert_reads_as(saved(module.compress(csv(table).encode("utf-16")), f"t.csv.{suffix}"), table)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "feather": pd.DataFrame.to_feather,
    "parquet": pd.DataFrame.to_parquet,
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_opens_also_from_a_zip(suffix, table, tmp_path):
    path = tmp_path / f"t.{suffix}"
    WRITERS[suffix](table, path)
    assert_reads_as(path, table)
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, f"study/{path.name}")
        archive.writestr(f"__MACOSX/study/._{path.name}", "")
    assert_reads_as(tmp_path / "t.zip", table)


@pytest.mark.parametrize("suffix", ["feather", "parquet", "dta", "sav", "xpt"])
def test_each_format_has_the_limits(suffix, table, tmp_path, monkeypatch):
    WRITERS[suffix](table, tmp_path / f"t.{suffix}")
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(jc.InputError, match="more than 100 rows"):
        jc.read_table(tmp_path / f"t.{suffix}")


def test_a_zip_of_several_files_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    with pytest.raises(jc.InputError, match=r"'a\.csv', 'b\.csv'"):
        jc.read_table(tmp_path / "t.zip")


@pytest.mark.parametrize(
    ("name", "piece", "limit", "message"),
    [
        ("t.csv.gz", b"1,2\n", "MAX_ROWS", "1,000,000 rows"),
        ("t.csv.gz", b"1,2\n", "MAX_CELLS", "500,000 rows"),
        ("t.csv.gz", b"1,2,", "MAX_LINE", "line 1: longer"),
        ("t.dta.gz", b"1,2\n", "MAX_UNPACKED", "unpacks to more"),
    ],
)
def test_too_much_is_refused_before_it_is_in_memory(name, piece, limit, message, saved, monkeypatch):
    path = saved(gzip.compress(piece * 5_000_000, 1), name)
    monkeypatch.setattr(limits, limit, 1_000_000)
    tracemalloc.start()
    with pytest.raises(jc.InputError, match=message):
        jc.read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_spss_labels_order_and_missing_codes(tmp_path):
    codes = pd.DataFrame({"pain": [1, 2, 3, 9] * 15, "site": [1, 2, 3] * 20, "age": [*range(31, 89), 90, -1]})
    labels = {
        "pain": {1: "mild", 2: "bad", 3: "awful", 9: "Refused"},
        "site": {1: "Oslo", 2: "Rome", 3: "Rome"},
        "age": {90: "90 or more"},
    }
    path, missing = tmp_path / "t.sav", {"pain": [9], "age": [{"lo": -9, "hi": -1}]}
    pyreadstat.write_sav(
        codes, path, variable_value_labels=labels, missing_ranges=missing, variable_measure={"pain": "ordinal"}
    )
    with pytest.warns(jc.DataWarning, match=r"stay numbers: 'age' \(90 = 90 or more\)"):
        pain, site, age = columns(path).values()
    assert (pain.kind, pain.levels, pain.gaps) == ("ordinal", ("mild", "bad", "awful"), 15)
    assert (site.kind, site.levels) == ("discrete", ("Oslo", "Rome (2)", "Rome (3)"))
    assert (age.kind, age.gaps) == ("continuous", 1)
    assert jc.read_table(path, labels=False).pain.max() == 3


def test_stata_labels_may_be_declared_ordinal(tmp_path):
    codes = pd.DataFrame({"pain": [1, 2, 3, "a"] * 15, "x": np.sin(range(60))})
    labels = {"pain": {1: "mild", 2: "bad", 3: "awful", "a": "Refused"}}
    pyreadstat.write_dta(codes, tmp_path / "t.dta", variable_value_labels=labels, missing_user_values={"pain": ["a"]})
    assert columns(tmp_path / "t.dta")["pain"].kind == "discrete"
    pain = columns(tmp_path / "t.dta", {"pain": "ordinal"})["pain"]
    assert (pain.levels, pain.gaps) == (("mild", "bad", "awful"), 15)


def test_tables_of_other_libraries(table):
    import polars

    for data in polars.from_pandas(table), pa.table(table), pa.record_batch(table):
        assert_frame_equal(as_frame(data), table, check_dtype=False)
    numbers = table.select_dtypes("number").to_numpy()
    for kind in sparse.csr_matrix, sparse.coo_array:
        assert (as_frame(kind(numbers)).to_numpy() == numbers).all()
    with pytest.raises(jc.InputError, match="the limit for 20,000 columns"):
        as_frame(sparse.coo_array((10_000_000, 20_000)))
    with pytest.raises(jc.InputError, match="not a Series"):
        as_frame(polars.Series(range(20)))


def test_anndata():
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(sparse.csr_matrix(np.eye(12, 2)), var=pd.DataFrame(index=["TP53", "MYC"]))
    assert as_frame(cells).sum().to_dict() == {"TP53": 1, "MYC": 1}


def test_a_note_on_the_first_sheet(table, answers, tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, sheet in {"Notes": pd.DataFrame({"Read me": ["Wave 2"]}), "Data": table, "1": answers}.items():
            sheet.to_excel(book, sheet_name=name, index=False)
    with pytest.warns(jc.DataWarning, match="'Notes', 'Data', '1'. Only 'Data'.*--sheet"):
        assert_reads_as(path, table)
    assert_reads_as(path, answers, sheet="1")
    assert_reads_as(path, table, sheet=2)
    assert_reads_as(path, table[2:].reset_index(drop=True), header=1, skip_lines=[2, 3])
    with pytest.raises(jc.InputError, match="Did you mean 'Data'"):
        jc.read_table(path, sheet="data")


def test_text_at_the_top_of_a_workbooks_last_column(table, tmp_path):
    cells = table[["sex", "weight"]].astype(object)
    cells.loc[0, "weight"] = "NA"
    cells.to_excel(tmp_path / "t.xlsx", index=False)
    assert columns(tmp_path / "t.xlsx")["weight"].gaps == 1


@pytest.mark.parametrize(
    "rows",
    [
        "Response,Response,Response\n",
        'Is it good?,"Is it\nfair?",Is it cheap?\n',
        'Good?,Fair?,Cheap?\n"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}","{""ImportId"":""QID3""}"\n',
    ],
)
def test_further_headings_are_not_data(rows, answers, saved):
    with pytest.warns(jc.DataWarning, match="further headings: line 2"):
        assert_reads_as(saved(csv(answers).replace("\n", f"\n{rows}", 1)), answers)


def test_a_heading_that_spans_tick_boxes(answers, saved):
    ticked = answers.assign(Fruit=["Apple", None] * 40, Pear=["Pear"] * 3 + [None] * 77)
    text = "Q1,Q2,Q3,Fruit,\nResponse,Response,Response,Apple,Pear\n" + csv(ticked, header=False)
    assert jc.read_table(saved(text)).count().to_dict() == ticked.count().to_dict()


@pytest.mark.parametrize("row", ["Maybe,Agree,Maybe", "Maybe,,", "<1,<1,<1"])
def test_an_unusual_first_row_is_data(row, answers, saved):
    assert len(jc.read_table(saved(csv(answers).replace("\n", f"\n{row}\n", 1)))) == 81


def test_a_named_header_has_the_data_right_below(answers, saved):
    path = saved("a;b\n" * 70 + csv(answers).replace("\n", "\nx,y,z\n", 1))
    assert jc.read_table(path, header=71).loc[72].tolist() == ["x", "y", "z"]


def test_a_first_row_is_never_lost_in_silence(answers, saved):
    with pytest.warns(jc.DataWarning, match="line 1 holds data"):
        assert len(jc.read_table(saved("Maybe,Agree,Agree\n" + csv(answers, header=False)))) == 81
    path = saved("".join(f"P{row},{30 + row},{'Oslo' if row else 'Rome'}\n" for row in range(20)))
    with pytest.warns(jc.DataWarning, match="may be data.*--no-header"):
        jc.read_table(path)
    assert jc.read_table(path, header=False).shape == (20, 3)
    with pytest.warns(jc.DataWarning, match="may be data"):
        jc.read_table(saved("Refused,2.5,yes\n" + "31,1.5,yes\n40,3.5,no\n" * 9))


def test_skipped_lines_keep_their_numbers(table, saved):
    lines = csv(table).splitlines(keepends=True)
    path = saved("".join([*lines[:100], 'second "batch\n', *lines[100:]]))
    assert_reads_as(path, table, skip_lines=[101])
    assert jc.read_table(path, skip_lines=[101]).index[99] == 102


@pytest.mark.parametrize("separator", ":,")
def test_a_named_separator_and_decimal_mark(separator, saved):
    path = saved(("a:b\n1.250:1\n" + "900:2\n800:1\n" * 10).replace(":", separator))
    assert prepare(jc.read_table(path, separator=separator, decimal=","), "raw")[0].numbers(0)[0] == 1250


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": 0}, "from 1"),
        ({"header": 999}, "line 999"),
        ({"skip_lines": 2}, "list of line numbers"),
        ({"sheet": "Data"}, "sheet does not apply"),
        ({"encoding": "klingon"}, "not known"),
        ({"encoding": "utf-16"}, "not utf-16 text"),
        ({"separator": "::"}, "one ASCII character"),
        ({"decimal": ";"}, "decimal must be"),
    ],
)
def test_faulty_options(options, message, table, saved):
    with pytest.raises(jc.InputError, match=message):
        jc.read_table(saved(csv(table)), **options)


@pytest.mark.parametrize("holder", ["file", "frame", "ordered"])
@pytest.mark.parametrize(
    ("others", "is_level"),
    [
        *((others, True) for others in ("EU", "EMEA APAC", "NO SE", "EU AS SA")),
        *((others, False) for others in ("M F", "YES NO", "AA AG GG", "AA AB", "LOW HIGH", "II IV", "Asia EU", "1 2")),
    ],
)
def test_na_among_codes(others, is_level, holder, saved, recwarn):
    cells = np.repeat(["NA", *others.split()], 70)
    frame = pd.DataFrame({"region": cells, "x": np.sin(range(len(cells)))})
    data = {"frame": frame, "ordered": frame.assign(region=pd.Categorical(cells, ordered=True))}.get(holder)
    region = columns(saved(csv(frame) + "Source: us\n") if data is None else data)["region"]
    assert ("NA" in region.levels, region.gaps) == (is_level, 0 if is_level else 70)
    assert any('missing=["NA"]' in str(warning.message) for warning in recwarn) == is_level


def test_a_limit_of_detection_is_no_category():
    frame = pd.DataFrame({"crp": ["<0.1", "0.1", "0.2", "0.3"] * 9, "children": ["0", "1", "2", ">2"] * 9})
    frame["age"] = np.cos(range(36))
    table = prepare(frame)[0]
    crp = table.values[table.names.index("crp")]
    assert (((crp > 0) & (crp < 0.1)) == (frame.crp == "<0.1")).all() and (crp[1:4] == [0.1, 0.2, 0.3]).all()
    assert ">2" in columns(frame.assign(crp=np.sin(range(36))))["children"].levels
