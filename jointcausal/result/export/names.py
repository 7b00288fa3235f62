"""The names that each format cannot hold, as found with its own reader."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from jointcausal.errors import InputError
from jointcausal.table.columns import listing

CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]"
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_BREAKS_QUOTES = r'\\(?:["\n]|\Z)'  # neither DOT nor dagitty can escape a backslash
# Two keywords, which quotes do not protect, and the members of every JavaScript object.
_DAGITTY_WORDS = (
    "node|graph|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|toLocaleString|toString|valueOf"
    "|__proto__|__(?:define|lookup)[GS]etter__"
)


@dataclass(frozen=True)
class NameLimits:
    format: str
    unfit: str  # a pattern that is found in such a name
    in_words: str

    def holds(self, name: str) -> bool:
        return not re.search(self.unfit, name)

    def check(self, names: Iterable[str]) -> None:
        if refused := [repr(name) for name in names if not self.holds(name)]:
            raise InputError(
                f"{self.format} cannot hold names {self.in_words}: {listing(refused)}. "
                "Rename these columns, or use another format."
            )


GRAPHML = NameLimits("GraphML", _NOT_XML, "with control characters, U+FFFE or U+FFFF")
SVG = NameLimits("SVG", GRAPHML.unfit, GRAPHML.in_words)
DOT = NameLimits(
    "DOT",
    rf"{_NOT_XML}|{_BREAKS_QUOTES}|\A%|\A\Z",
    "that start with %, have a backslash at the end or before a quote, or have control characters",
)
DAGITTY = NameLimits(
    "dagitty",
    rf"{CONTROL}|{_NOT_XML}|{_BREAKS_QUOTES}|\A(?:{_DAGITTY_WORDS}|)\Z",
    "that are its own words, have a backslash at the end or before a quote, or have control characters",
)
TETRAD = NameLimits(
    "Tetrad's graph format",
    rf"{CONTROL}|{_NOT_XML}|[\s;,]|\A(?:\(.*\)|\[.*\]|)\Z",  # brackets mark latent and selection variables
    "with spaces, commas, semicolons or control characters, or in brackets",
)


def printable(name: str) -> str:
    """For a picture: with a mark in place of each character that XML cannot hold."""
    return re.sub(_NOT_XML, "\ufffd", name)


def quoted(name: str) -> str:
    """A name that DOT or dagitty holds, as they write it."""
    return '"' + name.replace('"', '\\"') + '"'
