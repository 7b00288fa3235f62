"""Tetrad's knowledge files."""

import re
import shlex
from itertools import product
from typing import Any, NamedTuple

from jointcausal.errors import InputError, suggestion
from jointcausal.table.opening import FilePath, open_text

_SECTIONS = ("addtemporal", "forbiddirect", "requiredirect", "forbiddengroup", "requiredgroup")
_BLANKS = " \t\r\n\u00a0"
_TIER = re.compile(r"(\d+)([*-]*)")


class _Line(NamedTuple):
    where: str
    words: list[str]


def read_fields(path: FilePath) -> dict[str, Any]:
    """The arguments of the `Knowledge` that the file states."""
    sections = _sections(path)
    return {
        **_tiers(sections["addtemporal"]),
        "forbidden": [*map(_arc, sections["forbiddirect"]), *_groups(sections["forbiddengroup"])],
        "required": [*map(_arc, sections["requiredirect"]), *_groups(sections["requiredgroup"])],
        "_origins": {word: line.where for lines in sections.values() for line in lines for word in line.words},
    }


def _sections(path: FilePath) -> dict[str, list[_Line]]:
    with open_text(path) as file:
        lines = [(f"{path}, line {number}", text.strip(_BLANKS)) for number, text in enumerate(file, 1)]
    sections: dict[str, list[_Line]] = {section: [] for section in _SECTIONS}
    strays: list[tuple[str, str]] = []
    section, has_header, by_commas = "", False, False
    for where, text in lines:
        heading = text.strip(_BLANKS + ',;"').casefold()
        if not heading or text.startswith(("#", "//")):
            continue
        if heading in _SECTIONS:
            section = heading
        elif heading.split()[:1] == ["/knowledge"]:
            strays.clear()  # whatever stands above this line is not knowledge
            has_header, by_commas = True, "comma" in heading
        elif heading.split()[:1] == ["tierstructure"]:
            raise InputError(f"{where}: further tier structures are not read. State them as a forbiddengroup.")
        elif not section:
            strays.append((where, heading))
        elif by_commas:  # a space still ends the number of a tier
            text = re.sub(r"\s", ",", text, count=1) if section == "addtemporal" else text
            sections[section].append(_Line(where, _words(text, ",", where)))
        else:
            sections[section].append(_Line(where, _words(text, _BLANKS + ",;", where)))
    if strays or not (section or has_header):
        where, heading = strays[0] if strays else (str(path), "")
        raise InputError(
            f"{where}: expected a section of a Tetrad knowledge file ({', '.join(_SECTIONS)})."
            + suggestion(heading, _SECTIONS)
        )
    return {section: [line for line in found if line.words] for section, found in sections.items()}


def _words(text: str, separators: str, where: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace, lexer.quotes, lexer.commenters = separators, '"', ""
    lexer.whitespace_split = True
    try:
        return [word.strip() for word in lexer if word.strip()]
    except ValueError:
        raise InputError(f"{where}: a quotation mark is not closed.") from None


def _tiers(lines: list[_Line]) -> dict[str, Any]:
    members: dict[int, list[str]] = {}
    marks: dict[int, str] = {}
    for where, (start, *names) in lines:
        found = _TIER.fullmatch(start)
        if not found:
            raise InputError(
                f"{where}: a tier starts with its number, as in '1 age sex' or '1* age sex', not {start!r}."
                + suggestion(start, _SECTIONS)
            )
        number = int(found[1])
        members.setdefault(number, []).extend(names)
        marks[number] = marks.get(number, "") + found[2]
    numbers = sorted(members)
    return {
        "tiers": [members[number] for number in numbers],
        "no_edges_within": [position for position, number in enumerate(numbers) if "*" in marks[number]],
        "only_next_tier": [position for position, number in enumerate(numbers) if "-" in marks[number]],
    }


def _arc(line: _Line) -> tuple[str, str]:
    if len(line.words) != 2:
        text = " ".join(line.words)
        raise InputError(
            f"{line.where}: expected a cause and an effect, not {text!r}. "
            f"Names with spaces go in double quotes.{suggestion(text, _SECTIONS)}"
        )
    return line.words[0], line.words[1]


def _groups(lines: list[_Line]) -> list[tuple[str, str]]:
    if len(lines) % 2:
        raise InputError(
            f"{lines[-1].where}: a group is a line of causes and then a line of effects, which is lacking."
        )
    pairs = zip(lines[::2], lines[1::2], strict=True)
    return [(a, b) for causes, effects in pairs for a, b in product(causes.words, effects.words) if a != b or "*" in a]
