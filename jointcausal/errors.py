"""What the package raises and warns about."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real


class InputError(ValueError):
    """A fault in the user's table, rules, knowledge or options. The message names the culprit."""


class DataWarning(UserWarning):
    """Part of the input was changed or set aside. The message names the column."""


class ConvergenceWarning(UserWarning):
    """A solver or search stopped before it was done."""


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error about `name`, or nothing when no choice is near."""
    by_folded = {choice.casefold(): choice for choice in sorted(choices)}
    near = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def check_level(alpha: object) -> None:
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise InputError(f"alpha must be between 0 and 1, not {alpha!r}.")
