"""JSON whose every value knows where it stands, for error messages."""

import json
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jointcausal.errors import InputError, suggestion
from jointcausal.psl.api import read_text
from jointcausal.psl.syntax import Place

_MAX_DEPTH = 20
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|#[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[\]}])")
_BRACKET = re.compile(_STRING + r"|([\[{])|[\]}]")
_KINDS: dict[type, str] = {dict: "an object {...}", list: "a list [...]", str: "a string"}


class _Pairs(list[tuple[str, Any]]):
    """An object, with any repeated key still in it."""


@dataclass(frozen=True)
class Node:
    """A value and the keys that lead to it. Numbers are kept as the text they were written in."""

    value: Any
    file: Path
    keys: str = ""

    @property
    def where(self) -> str:
        return f"{self.file}: {self.keys}" if self.keys else str(self.file)

    @property
    def kind(self) -> type:
        return dict if isinstance(self.value, _Pairs) else type(self.value)

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}")

    def fields(self, allowed: Collection[str] | None = None) -> dict[str, "Node"]:
        self._expect(dict)
        for key, count in Counter(key for key, _ in self.value).items():
            if count > 1:
                raise self.error(f"the key {key!r} appears twice")
            if allowed is not None and key not in allowed:
                hint = suggestion(key, allowed) or f" Expected one of: {', '.join(allowed)}."
                raise self.error(f"the key {key!r} is not supported.{hint}")
        prefix = f"{self.keys}." if self.keys else ""
        return {key: Node(value, self.file, prefix + key) for key, value in self.value if value is not None}

    def items(self) -> list["Node"]:
        self._expect(list)
        return [Node(value, self.file, f"{self.keys}[{at}]") for at, value in enumerate(self.value)]

    def text(self) -> str:
        self._expect(str)
        if not self.value.isascii() and re.search("[\ud800-\udfff]", self.value):
            raise self.error("the string is not valid Unicode")
        return str(self.value)

    def flag(self) -> bool:
        word = str(self.value).lower()
        if word not in ("true", "false"):
            raise self.error("expected true or false")
        return word == "true"

    def whole(self, most: int) -> int:
        if not (re.fullmatch("[0-9]{1,18}", self.text()) and 1 <= int(self.value) <= most):
            raise self.error(f"expected a whole number from 1 to {most:,}")
        return int(self.value)

    def path(self) -> Path:
        """An existing file, named relative to the configuration."""
        path = self.file.parent / self.text()
        try:
            if path.is_file():
                return path
        except OSError as error:
            raise self.error(f"cannot open the file: {error.strerror}") from None
        raise self.error(f"there is no file {str(path)!r}")

    def _expect(self, kind: type) -> None:
        if self.kind is not kind:
            raise self.error(f"expected {_KINDS[kind]}")


def read_json(path: Path) -> Node:
    """Comments and trailing commas are allowed."""
    if path.suffix.lower() in (".yaml", ".yml", ".data"):
        raise InputError(f"{path}: only JSON configurations are supported")
    text = read_text(path)
    plain = _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))
    depth = 0
    for match in _BRACKET.finditer(plain):
        depth += 0 if match[1] else 1 if match[2] else -1
        if depth > _MAX_DEPTH:
            raise Place(str(path), text, match.start()).error(f"nested more than {_MAX_DEPTH} deep")
    try:
        value = json.loads(plain, object_pairs_hook=_Pairs, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise Place(str(path), text, error.pos).error(f"not valid JSON: {error.msg}") from None
    return Node(value, path)


def _blank(match: re.Match[str]) -> str:
    """Strings stay; anything else turns into as many spaces, so that positions hold."""
    return match[1] or " " * len(match[0])
