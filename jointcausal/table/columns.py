"""What became of each of the user's columns."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

from jointcausal.errors import InputError, suggestion

DISCRETE, ORDINAL, COUNT, CONTINUOUS, SET_ASIDE = "discrete", "ordinal", "count", "continuous", "set aside"
CENSORED = "censored"
GROUPS, TIME, WEIGHTS, EVENT = "the groups", "the time", "the weights", "the event of"  # why a column is no variable
RESCALED, MERGED, LIMITED = "on a scale of its own", "spellings merged", "values beyond a limit were drawn"


@dataclass(frozen=True)
class Column:
    label: Hashable  # as the user has it; results use this
    name: str  # as text; rules, files and `Table.names` use this
    kind: str
    levels: tuple[str, ...] = ()  # in the order of their codes
    gaps: int = 0
    reason: str = ""  # why it was set aside
    transform: str = ""
    outliers: tuple[float, ...] = ()  # the values that were read as gaps
    family: str = ""  # the model of it, given its parents, that the default method chose
    doubtful: tuple[float, ...] = ()  # the values that look like codes for a gap, and were kept
    inputs: tuple[str, ...] = ()  # the columns from which it was computed
    category: str = ""  # the first of the 0/1 columns that stand for one category, if it is among them

    @property
    def note(self) -> str:
        parts = {
            "read as gaps:": listing(f"{value:g}" for value in self.outliers),
            "may be codes for gaps:": listing(f"{value:g}" for value in self.doubtful),
            "computed from": listing(self.inputs),
            "a level of the category that begins with": self.category,
        }
        said = [f"{what} {items}" for what, items in parts.items() if items]
        return "; ".join(filter(None, [self.reason, self.transform, *said]))


def name_of(label: Hashable) -> str:
    """A label as text, without the differences that cannot be seen."""
    return normalize("NFC", str(label)).replace("\u00a0", " ").strip()


def known_name(label: Hashable, names: Iterable[str], where: str) -> str:
    """The text name of `label`, which must be among `names`."""
    name = name_of(label)
    if name not in names:
        raise InputError(f"{where}: {name!r} is not a column of the table.{suggestion(name, names)}")
    return name


def listing(items: Iterable[str], most: int = 8) -> str:
    """Items for a message, cut short if there are many."""
    remaining = iter(items)
    shown, left = ", ".join(islice(remaining, most)), sum(1 for _ in remaining)
    return f"{shown} and {left} more" if left else shown


def categories(columns: Iterable[Column], names: Sequence[str]) -> list[list[int]]:
    """For each category that is held in 0/1 columns, where those stand among `names`."""
    category, found = {column.name: column.category for column in columns}, defaultdict(list)
    for at, name in enumerate(names):
        found[category[name]].append(at)
    return [members for first, members in found.items() if first]
