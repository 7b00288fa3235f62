"""How text cells spell gaps, numbers and dates."""

import re
from unicodedata import normalize

from jointcausal.errors import InputError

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
GAPS_AMONG_NUMBERS = frozenset({"..", "-", "--", "–", "—", "none", "missing", "unknown", "nd", "n.d."})

_DECORATION = re.compile(r"[$€£¥%]|(?<=\d)[ '’\u00a0\u202f](?=\d{3}(?!\d))")
_DIGITS = r"[+-]?\s*(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})(?:{point}\d*)?|{point}\d+)"
_NUMBER = {
    point: re.compile(_DIGITS.format(point=re.escape(point), group=re.escape(group)) + r"(?:[eE][+-]?\d+)?")
    for point, group in (".,", ",.")
}
_INFINITE = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_UNIT = re.compile(r"(?<=\d) ?[^\d\s.,()][^\d\s]{0,9}$")
_GENOTYPE = re.compile(r"(?:(\w{1,4}?)[/|]?\1 ?){1,4}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m)?\s*(?:z|utc|[+-]\d\d:?\d\d)?"
_DAY = (
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|(?:19|20)\d\d-[01]\d"
    rf"|\d{{1,2}}[-. ]+{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[T, ]+{_TIME})?|{_TIME}", re.IGNORECASE)


def number(text: str, point: str = ".") -> float | None:
    """The number that `text` spells with this decimal mark, the other mark grouping thousands."""
    text = _DECORATION.sub("", text).strip().replace("−", "-")
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = "-" + text[1:-1]
    if _NUMBER[point].fullmatch(text):
        return float("".join(text.split()).replace("," if point == "." else ".", "").replace(",", "."))
    return float(text) if _INFINITE.fullmatch(text) else None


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
            "Save the table without thousands separators, or with more decimals."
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
