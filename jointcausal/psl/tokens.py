"""The words of the rule language."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from jointcausal.psl.syntax import Place

NUMBER = r"[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""(?P<space>[\s\ufeff]+|\#[^\n]*|//[^\n]*|/\*.*?\*/)
      | (?P<number>{NUMBER})
      | (?P<name>[^\W\d]\w*)
      | (?P<constant>'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")
      | (?P<exponent>\^[0-9]+(?:\.[0-9]+)?)
      | (?P<function>@\w*)
      | (?P<symbol>&&|\|\||->|>>|<-|<<|==|!=|~=|<=|>=|/(?!\*)|[-+*=!~&|%^(),.:{{}}\[\]])
      | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"&&": "&", "||": "|", ">>": "->", "<<": "<-", "~=": "!=", "~": "!", "^": "%"}
_ESCAPES = {"\\": "\\", "'": "'", '"': '"', "t": "\t", "n": "\n", "r": "\r"}
_QUOTED = str.maketrans({plain: "\\" + letter for letter, plain in _ESCAPES.items() if letter != '"'})
_STRAY = {
    "'": "this quote is never closed",
    '"': "this quote is never closed",
    "/": "this comment is never closed",
    "<": "expected '<=' or '<-'",
    ">": "expected '>=' or '->'",
}


class Token(NamedTuple):
    kind: str  # a group name of the pattern, a symbol in its main spelling, or "end"
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(text: str, source: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, word = str(match.lastgroup), match.group()
        if kind == "stray":
            raise Place(source, text, match.start()).error(_STRAY.get(word, f"unexpected character {word!r}"))
        if kind != "space":
            tokens.append(Token(_SYNONYMS.get(word, word) if kind == "symbol" else kind, word, match.start()))
    return [*tokens, Token("end", "", tokens[-1].end if tokens else 0)]


def one_line(tokens: list[Token]) -> str:
    """The tokens as they were written, with one space for each run of blanks and comments."""
    return tokens[0].text + "".join(
        " " * (token.start > previous.end) + token.text for previous, token in pairwise(tokens)
    )


def unquote(word: str, place: Place) -> str:
    def plain(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPES:
            raise place.error(f"unknown escape {escape[0]}; write a backslash as \\\\")
        return _ESCAPES[escape[1]]

    return re.sub(r"\\(.)", plain, word[1:-1], flags=re.DOTALL)


def quote(constant: str) -> str:
    return "'" + constant.translate(_QUOTED) + "'"


def template(rule_text: str, positions: Mapping[str, int]) -> str:
    """A format string for a rule's text, with a numbered field for each of the given variables."""
    tokens = tokenize(rule_text, "")
    pieces, end = [], 0
    for token, following in pairwise(tokens):
        word = token.text.replace("{", "{{").replace("}", "}}")
        if token.kind == "name" and word in positions and following.kind != "(":
            word = f"{{{positions[word]}}}"
        pieces.append(" " * (token.start - end) + word)
        end = token.end
    return "".join(pieces)
