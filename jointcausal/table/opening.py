"""A path into bytes or text, whatever its compression and encoding."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, TextIO

from jointcausal.errors import InputError
from jointcausal.table import limits
from jointcausal.table.columns import listing

FilePath = str | os.PathLike[str]

WINDOWS = "Windows-1252"
# With a free choice, a few accents are too little to tell one code page from dozens of others.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WINDOWS)
_BLOCK = 1 << 16


@contextmanager
def _open_zipped(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        files = [entry for entry in archive.infolist() if not entry.is_dir()]
        files = [entry for entry in files if not Path(entry.filename).name.startswith(".")]  # macOS adds these
        if len(files) != 1:
            held = listing(repr(entry.filename) for entry in files) or "no file"
            raise InputError(f"{path} holds {held}. Unpack it, and name the one file to read.")
        limits.check_unpacked(files[0].file_size)
        with archive.open(files[0].filename) as file:
            yield file


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}
# An encrypted zip, or one packed by a rare method, raises a RuntimeError.
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def existing(path: FilePath) -> Path:
    found = Path(path).expanduser()
    if not found.is_file():
        raise InputError(f"{path} is not a file." if found.exists() else f"There is no file {path}.")
    return found


def is_compressed(path: FilePath) -> bool:
    return Path(path).suffix.lower() in _UNPACKERS


def format_of(path: FilePath) -> str:
    """The suffix of the file, or of the one that is packed in it."""
    name = Path(path)
    if name.suffix.lower() == ".zip":
        with open_bytes(path) as file:
            return Path(file.name).suffix.lower()
    return Path(name.stem if is_compressed(path) else name).suffix.lower()


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    found = existing(path)
    if not is_compressed(found):
        with open(found, "rb") as file:
            yield file
        return
    try:
        with _UNPACKERS[found.suffix.lower()](found) as file:
            yield file
    except _DAMAGE as error:
        raise InputError(f"{path} cannot be unpacked: {error}") from None


def blocks(path: FilePath) -> Iterator[bytes]:
    """The bytes piece by piece, so that a file that unpacks to too much is refused before it is in memory."""
    compressed = is_compressed(path)
    with open_bytes(path) as file:
        for count, block in enumerate(iter(partial(file.read, _BLOCK), b"")):
            if compressed:
                limits.check_unpacked(count * _BLOCK + len(block))
            yield block


@contextmanager
def open_seekable(path: FilePath) -> Iterator[IO[bytes]]:
    """For formats that are read out of order, which a compressed stream does very slowly."""
    if is_compressed(path):
        limits.check_unpacked(sum(map(len, blocks(path))))
    with open_bytes(path) as file:
        yield io.BytesIO(file.read()) if is_compressed(path) else file


def encoding_of(path: FilePath) -> str:
    """Judged where the file first departs from ASCII, since the lines before that say nothing."""
    pieces = blocks(path)
    telling = next((block for block in pieces if not block.isascii() or b"\0" in block), None)
    if telling is None:
        return "utf-8"
    import chardet

    found = chardet.detect(telling + next(pieces, b""), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or {WINDOWS}, and its suffix names no other format.")
    return found


@contextmanager
def open_text(path: FilePath, encoding: str | None = None) -> Iterator[TextIO]:
    encoding = encoding or encoding_of(path)
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except (LookupError, TypeError):
            raise InputError(f"encoding: {encoding!r} is not known. Examples are utf-8, cp1250 and gbk.") from None
        try:
            if text.read(1) != "\ufeff":  # a byte-order mark
                text.seek(0)
            yield text
        except UnicodeError:
            raise InputError(
                f"{path} is not {encoding} text throughout. Save it as UTF-8 ('CSV UTF-8' in Excel), "
                "or name a table's encoding with --encoding or read_table(encoding=...)."
            ) from None
