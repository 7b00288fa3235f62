"""A predicate's declaration, and its atoms from tab-separated files or inline rows."""

import csv
import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from jointcausal.errors import DataWarning, InputError
from jointcausal.psl.api import read_text
from jointcausal.psl.config.document import Node
from jointcausal.psl.config.evaluation import Evaluation
from jointcausal.psl.facts import Predicate

MAX_ARITY = 100

_ROLES = ("observations", "targets", "truth")
_PHASES = ("all", "learn", "validation", "infer")
_IS_INTEGER = {
    "UniqueStringID": False,
    "String": False,
    "UniqueIntID": True,
    "Integer": True,
    "Long": True,
    "Double": False,
}
Locate = Callable[[int], str]  # names a row, given its label in a frame


class Declaration:
    """One entry of `predicates`."""

    def __init__(self, key: str, node: Node, integer_ids: bool) -> None:
        fields = node.fields(("name", "arity", "types", "force-open", "evaluations", "options", *_ROLES))
        self.name, slash, digits = (fields["name"].text() if "name" in fields else key).partition("/")
        slash, digits = (slash, digits) if slash else key.partition("/")[1:]
        if not re.fullmatch(r"[^\W\d]\w{0,199}", self.name):
            raise node.error("a predicate's name has only letters, digits and _, and starts with no digit")
        self._doubles = [
            at
            for at, item in enumerate(fields["types"].items() if "types" in fields else ())
            if item.text() == "Double"
        ]
        types = [_is_integer(item) for item in fields["types"].items()] if "types" in fields else []
        arities = {Node(digits, node.file, node.keys).whole(MAX_ARITY)} if slash else set()
        arities |= {fields["arity"].whole(MAX_ARITY)} if "arity" in fields else set()
        arities |= {len(types)} if types else set()
        if len(arities) != 1:
            raise node.error("the arity and the types disagree" if arities else 'give the arity, as "Name/2"')
        self.arity = arities.pop()
        self.integers = tuple(i for i, integer in enumerate(types or [integer_ids] * self.arity) if integer)
        self.forced_open = "force-open" in fields and fields["force-open"].flag()
        self.sources = {
            (role, phase): part.items()
            for role in _ROLES
            if role in fields
            for phase, part in _by_phase(fields[role]).items()
        }
        # A predicate's options are for neural models and for the reference's storage.
        for name, option in fields["options"].fields().items() if "options" in fields else ():
            if name in ("integer", "categorical", "categoricalindexes") and str(option.value).lower() != "false":
                warnings.warn(f"{option.where} has no effect on values between 0 and 1", DataWarning, stacklevel=2)
            elif name.startswith(("model", "entity", "class-size", "relative-dir")):
                raise option.error("neural predicates are not supported")
        listed = fields["evaluations"].items() if "evaluations" in fields else []
        self.evaluations = [Evaluation.read(item) for item in listed]

    def files(self) -> list[Path]:
        nodes = (node for nodes in self.sources.values() for node in nodes if node.kind is str)
        return [node.file.parent / node.text() for node in nodes]

    def names(self, phase: str) -> bool:
        return any(nodes for (_, own), nodes in self.sources.items() if own == phase)

    def has(self, role: str, phase: str) -> bool:
        return bool(self._nodes(role, phase))

    def predicate(self, phase: str) -> Predicate:
        targets = self.atoms("targets", phase) if self.forced_open or self.has("targets", phase) else None
        return Predicate(
            self.name, self.arity, self.atoms("observations", phase), targets, integers=(*self.integers, *self._doubles)
        )

    def atoms(self, role: str, phase: str) -> pd.DataFrame:
        nodes = self._nodes(role, phase)
        frames = [self._file(node.path()) for node in nodes if node.kind is str]
        inline = self._inline([node for node in nodes if node.kind is not str], role)
        return pd.concat([frame for frame in (*frames, inline) if len(frame)] or [inline], ignore_index=True)

    def beside_truth(self, inferred: pd.DataFrame, phase: str) -> pd.DataFrame:
        """The targets that have a true value, with that and their inferred `value`."""
        arguments = list(range(self.arity))
        ours = inferred.set_axis([*arguments, "value"], axis=1).astype(dict.fromkeys(arguments, str))
        return ours.merge(self.atoms("truth", phase).set_axis([*arguments, "truth"], axis=1), on=arguments)

    def _nodes(self, role: str, phase: str) -> list[Node]:
        return self.sources.get((role, "all"), []) + self.sources.get((role, phase), [])

    def _inline(self, nodes: list[Node], role: str) -> pd.DataFrame:
        rows = []
        for node in nodes:
            row = [cell.text() for cell in node.items()]
            if not self.arity <= len(row) <= self.arity + 1:
                raise node.error(self._expected())
            if role == "targets" and re.search("[\t\n\r]", "".join(row)):
                raise node.error("a target cannot hold a tab or a line break, which the output could not show")
            rows.append([*row, "1"][: self.arity + 1])
        return self._typed(pd.DataFrame(rows, columns=range(self.arity + 1), dtype=object), lambda at: nodes[at].where)

    def _file(self, path: Path) -> pd.DataFrame:
        def locate(at: int) -> str:
            return f"{path}, line {at + 1}"

        cells = self._cells(path)
        filled = (cells != "").to_numpy()
        cells, filled = cells[filled.any(axis=1)], filled[filled.any(axis=1)]
        has_values = bool(filled[:1, self.arity].any())  # the first row decides
        expected = np.array([True] * self.arity + [has_values, False])
        _refuse(cells.index[(filled != expected).any(axis=1)], locate, self._expected() + ", in every line alike")
        if not has_values:
            cells = cells.copy()
            cells[self.arity] = 1.0
        return self._typed(cells.iloc[:, :-1].copy(), locate)

    def _cells(self, path: Path) -> pd.DataFrame:
        """A row for each line, with one column to spare. Quotes are ordinary characters."""
        text, width = read_text(path), self.arity + 2
        if "\0" in text:
            raise InputError(f"{path} is not UTF-8 text")
        try:
            cells = pd.read_csv(
                io.StringIO("\t" * (width - 1) + "\n" + text),  # this first line fixes the width
                sep="\t",
                header=None,
                names=range(width),
                dtype=object,
                na_filter=False,
                quoting=csv.QUOTE_NONE,
                skip_blank_lines=False,
            )
        except pd.errors.ParserError:
            lines = (n for n, line in enumerate(text.splitlines(), 1) if line.count("\t") >= width)
            raise InputError(f"{path}, line {next(lines, 1)}: {self._expected()}") from None
        cells = cells.iloc[1:].reset_index(drop=True)
        return cells.apply(lambda column: column.str.strip()) if " " in text else cells

    def _typed(self, cells: pd.DataFrame, locate: Locate) -> pd.DataFrame:
        for position in self.integers:
            whole = cells[position].str.fullmatch("[-+]?[0-9]{1,18}").to_numpy(bool)
            _refuse(cells.index[~whole], locate, f"argument {position + 1} is not a whole number")
            cells[position] = cells[position].map(int).astype(str)
        for position in self._doubles:
            numbers = pd.to_numeric(cells[position], errors="coerce").astype(float)
            _refuse(cells.index[numbers.isna()], locate, f"argument {position + 1} is not a number")
            cells[position] = numbers.map(repr)
        values = pd.to_numeric(cells[self.arity], errors="coerce").astype(float)
        _refuse(cells.index[~values.between(0, 1)], locate, "the value is not a number from 0 to 1")
        cells[self.arity] = values
        return cells

    def _expected(self) -> str:
        return f"expected {self.arity} argument{'s' * (self.arity > 1)} and perhaps a value, separated by tabs"


def _refuse(faulty: pd.Index, locate: Locate, message: str) -> None:
    if len(faulty):
        raise InputError(f"{locate(faulty[0])}: {message}")


def _by_phase(node: Node) -> dict[str, Node]:
    return node.fields(_PHASES) if node.kind is dict else {"all": node}


def _is_integer(node: Node) -> bool:
    if node.text() not in _IS_INTEGER:
        raise node.error(f"the type {node.value!r} is not supported; choose from {', '.join(_IS_INTEGER)}")
    return _IS_INTEGER[node.value]
