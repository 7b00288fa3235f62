"""Where compiled kernels are kept. A damaged file or a full disk costs a compilation, and never the run."""

import hashlib
import io
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, IndexDataCacheFile, NullCache

_PACKAGE = Path(__file__).parent.parent
_FEEDS_KERNELS = re.compile(rb"jointcausal\.compiled|numba|NamedTuple|IntEnum|Compiled code reads")
_SEAL_BYTES = hashlib.sha256().digest_size


def cache_for(function: Callable[..., Any]) -> Any:
    """What numba loads this kernel from and saves it to."""
    folder = _folder()
    if folder is None:
        return NullCache()
    config: Any = numba.config
    others, config.CACHE_DIR = config.CACHE_DIR, str(folder)  # numba reads it here, and never again
    try:
        return _Cache(function)
    except RuntimeError:  # the folder can no longer be written
        return NullCache()
    finally:
        config.CACHE_DIR = others


@cache
def _folder() -> Path | None:
    """A folder for this version of the kernels.

    numba notices a change to a kernel's own file, but not to one that it calls. After an upgrade it would run
    old code, unless the folder changes.
    """
    sources = (path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    digest = hashlib.sha256(b"".join(filter(_FEEDS_KERNELS.search, sources))).hexdigest()[:16]
    own, home = _PACKAGE / "__pycache__", os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for root in Path(os.environ.get("NUMBA_CACHE_DIR") or own), Path(home, "jointcausal"):
        folder = root / f"kernels-{digest}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        for outdated in set(own.glob("kernels-*")) - {folder} if root == own else ():
            shutil.rmtree(outdated, ignore_errors=True)
        return folder
    return None  # the cache holds pickles, so a folder that other users could write to will not do


class _SealedFiles(IndexDataCacheFile):
    """Each file ends in a digest of the rest, which pickle ignores. One that does not match counts as absent.

    Catching errors would not do: damaged machine code loads, and then aborts or computes something else.
    """

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # After a failed write, or two at once, the index may point at the code for other types.
        saved_for, data = super().load(key) or (None, None)
        return data if saved_for == key else None

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        content = io.BytesIO()
        yield content
        with super()._open_for_write(filepath) as file:
            file.write(content.getvalue() + _seal(filepath, content.getvalue()))


def _seal(path: str, content: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(os.path.basename(path)) + content).digest()


def _is_whole(path: str) -> bool:
    try:
        content = Path(path).read_bytes()
    except OSError:
        return False
    return content[-_SEAL_BYTES:] == _seal(path, content[:-_SEAL_BYTES])


class _InOurFolder(CompileResultCacheImpl):
    _locator_classes = CompileResultCacheImpl._locator_classes[:1]  # numba's fallbacks would outlive an upgrade


class _Cache(FunctionCache):
    _impl_class = _InOurFolder

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _SealedFiles(self.cache_path, self._impl.filename_base, self._cache_file._source_stamp)

    def _guard_against_spurious_io_errors(self) -> Any:
        return suppress(OSError)
