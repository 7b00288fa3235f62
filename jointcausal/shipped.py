"""Where the rule files and example data are."""

from pathlib import Path


def shipped(relative: str) -> Path:
    """The path of a file such as "rules/joint.psl": inside an installed package, beside a checked-out one."""
    package = Path(__file__).parent
    root = package if (package / "rules").is_dir() else package.parent
    return root / relative
