"""How text cells spell gaps, numbers and dates."""

import re
from collections.abc import Iterable
from string import ascii_lowercase
from typing import Any
from unicodedata import normalize

import pandas as pd

from jointcausal.errors import InputError

Row = tuple[int, list[str]]  # a line number and the cells that start on that line

GAPS = frozenset(
    {
        "",
        "?",
        "*",
        ".",
        "missing",
        "NA",
        "na",
        "N/A",
        "n/a",
        "N.A.",
        "n.a.",
        "NaN",
        "nan",
        "NAN",
        "NULL",
        "null",
    }
    | {"<NA>", "#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "\\N"}
)
# These may be real categories, as in "+" and "-", so they count as gaps only among measurements.
GAPS_AMONG_NUMBERS = frozenset(
    {"..", "-", "--", "–", "—", "none", "missing", "unknown", "nd", "n.d."}
    | {f".{letter}" for letter in ascii_lowercase + "_"}  # as Stata and SAS export their kinds of gap
)

_DECORATION = re.compile(r"[$€£¥%]|(?<=\d)[ '’\u00a0\u202f](?=\d{3}(?!\d))")
_DIGITS = r"[+-]?\s*(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:{point}\d*)?|{point}\d+)"
_NUMBER = {
    point: re.compile(_DIGITS.format(point=re.escape(point), group=re.escape(group)) + r"(?:[eE][+-]?\d+)?")
    for point, group in (".,", ",.")
}
_INFINITE = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_UNIT = re.compile(r"(?<=\d) ?[^\d\s.,()][^\d\s]{0,9}$")
_GENOTYPE = re.compile(r"(?:(\w{1,4}?)[/|]?\1 ?){1,4}")
_CODE = re.compile(r"[A-Z]{2,5}")
# Codes that NA would be a peer of: two letters that are no word or Roman numeral, or a part of the world.
_PEER_OF_NA = re.compile(r"(?!NO|ON|OK|UP|HI|LO|[IVX][IVXABC])..|EMEA|APAC|APJ|LATAM|LAC|MENA|MEA|ANZ|ASIA|EUR|ROW")
_CENSORED = re.compile(r"(?:[<>]=?|[≤≥])(.+)")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[+-]\d\d:?\d\d)?"
_DAY = (
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|(?:19|20)\d\d-[01]\d"
    rf"|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[T, ]+{_TIME})?|{_TIME}", re.IGNORECASE)


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float) and cell.is_integer():  # spreadsheets and gaps turn 7 into 7.0
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def text_rows(frame: pd.DataFrame) -> list[Row]:
    rows = ((line, [as_text(cell) for cell in cells]) for line, *cells in frame.itertuples())
    return [(line, cells) for line, cells in rows if any(cells)]


def number(text: str, point: str = ".") -> float | None:
    """The number that `text` spells with this decimal mark, the other mark grouping thousands."""
    text = _DECORATION.sub("", text).strip().replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    if _NUMBER[point].fullmatch(text):
        return float("".join(text.split()).replace("," if point == "." else ".", "").replace(",", "."))
    return float(text) if _INFINITE.fullmatch(text) else None


def is_number(text: str) -> bool:
    return number(text) is not None or number(text, ",") is not None


def is_censored(text: str) -> bool:
    """Whether it gives a limit of detection in place of a value, as "<0.1" does."""
    found = _CENSORED.fullmatch(text)
    return found is not None and is_number(found[1])


def na_is_a_code(texts: Iterable[str]) -> bool:
    """Whether NA would be a level beside these cells, as North America is beside EU."""
    codes = set()
    for text in texts:
        if text not in GAPS:
            if not _CODE.fullmatch(text):
                return False
            codes.add(text)
    letters = set("".join(codes))
    has_homozygote = any(code == 2 * code[0] for code in codes)
    are_genotypes = letters <= set("ACGT") or (has_homozygote and len(letters) <= 2)
    return not are_genotypes and any(map(_PEER_OF_NA.fullmatch, codes))


def decimal_mark(texts: list[str]) -> str | None:
    """The mark under which more of the cells are numbers, or None if they do not tell."""
    marked = [text for text in texts if "." in text or "," in text][:500]
    lead = sum((number(text, ".") is not None) - (number(text, ",") is not None) for text in marked)
    return None if lead == 0 else "." if lead > 0 else ","


def refuse_ambiguous(texts: list[str], mark: str, name: str) -> None:
    """Refuse a column with both "850" and "1,250" in a table that does not show what `mark` means."""
    marked = [text for text in texts if mark in text and number(text) is not None]
    if marked and any(text.isdecimal() and text.strip("0") for text in texts):
        raise InputError(
            f"Column {name!r}: the {mark!r} in {marked[0]!r} may mark decimals or thousands. "
            "Name the decimal mark with --decimal or read_table(decimal=...)."
        )


def spelling(text: str) -> str:
    """What two spellings of one category share. Case stays in short codes and genotypes, such as "Aa"."""
    plain = " ".join(normalize("NFKC", text).split()).rstrip(".")
    folded = plain.casefold()
    is_word = folded == "no" or (len(folded) > 2 and not _GENOTYPE.fullmatch(folded))
    return folded if is_word else plain


def shared_unit(texts: list[str]) -> str:
    """The unit that follows the number in every cell, as in "3.5 mg", if there is one."""
    found = _UNIT.search(texts[0])
    return found[0] if found and all(text.endswith(found[0]) for text in texts) else ""


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None
