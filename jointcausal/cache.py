"""A place for numba to keep compiled kernels, which it refuses to work without."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_kernel_cache() -> None:
    """numba tries the package's folder and then the user's cache. Failing both, lend it a private one.

    The cache holds pickles, so a folder that other users could write to will not do.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    nearest = next(folder for folder in (Path(home), *Path(home).parents) if os.path.exists(folder))
    writable = os.access(Path(__file__).parent, os.W_OK) or os.access(nearest, os.W_OK)
    if not writable and "NUMBA_CACHE_DIR" not in os.environ:
        folder = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="jointcausal-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
