"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Collection
from pathlib import Path

from jointcausal.errors import InputError, suggestion
from jointcausal.table.reading import FilePath


def check_destination(path: FilePath, extensions: Collection[str]) -> str:
    """The extension of `path`, once it is known that such a file can be written there."""
    target, extension = Path(path).expanduser().resolve(), Path(path).suffix.lower()
    if extension not in extensions:
        raise InputError(
            f"Cannot write {path}: the extension must be one of {', '.join(extensions)}."
            + suggestion(extension, extensions)
        )
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is there already, and is not a plain file.")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: permission denied.")
    return extension


def write_whole(path: FilePath, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves an earlier version as it was."""
    target = Path(path).expanduser().resolve()
    partial = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with open(partial, "xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
