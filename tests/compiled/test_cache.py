"""The cache of compiled kernels."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jointcausal
from jointcausal.compiled import cache, decorators

SCRIPT = "from jointcausal.caller import answer; print(answer())"
CALLER = """from jointcausal.callee import value
from jointcausal.compiled.decorators import lean
answer = lean(lambda: value())
"""
CALLEE = "from jointcausal.compiled.decorators import lean\nvalue = lean(lambda: {})\n"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "jointcausal"
    folder.mkdir()
    (folder / "compiled").mkdir()
    for name in "__init__", "errors", "compiled/__init__", "compiled/cache", "compiled/decorators", "compiled/pipeline":
        shutil.copy(Path(jointcausal.__file__).parent / f"{name}.py", folder / f"{name}.py")
    (folder / "caller.py").write_text(CALLER)
    (folder / "callee.py").write_text(CALLEE.format(1))
    return folder


def start(package, cache):
    env = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    return subprocess.Popen([sys.executable, "-B", "-c", SCRIPT], cwd=package.parent, env=env, stdout=subprocess.PIPE)


def answer(process):
    return int(process.communicate()[0])


def test_two_first_runs_at_once_and_then_an_upgrade(package, tmp_path):
    assert list(map(answer, [start(package, tmp_path), start(package, tmp_path)])) == [1, 1]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert answer(start(package, tmp_path)) == 2
    assert len(list(package.glob("__pycache__/kernels-*"))) == 1


def test_folders_that_cannot_be_written(package, tmp_path):
    (package / "__pycache__").write_text("a file in the way stops even the superuser")
    assert answer(start(package, tmp_path / "home")) == 1
    assert list((tmp_path / "home").rglob("*.nbc"))
    assert answer(start(package, package / "__pycache__")) == 1


def kernels():
    """A kernel for two types and a callback, as a new process would make them. Returns how many were loaded."""

    def double(x):
        return 2 * x

    def mean(a, b, c):
        return (a + b + c) / 3

    kernel, by_address = decorators.lean(double), decorators.callback(mean)
    assert (kernel(2), kernel(0.25), by_address.ctypes(1, 2, 6)) == (4, 0.5, 3)
    return sum(kernel.stats.cache_hits.values()) + by_address.cache_hits


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_folder", lambda: tmp_path / "kernels")
    return tmp_path / "kernels"


def flipped(content):
    middle = len(content) // 3
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_damaged_files_are_compiled_again_and_mended(pattern, folder):
    assert kernels() == 0
    for damage in lambda content: b"", lambda content: content[: len(content) // 2], flipped:
        for path in folder.rglob(pattern):
            path.write_bytes(damage(path.read_bytes()))
        assert (kernels(), kernels()) == (0, 3)


def test_code_for_other_types_is_not_run(folder):
    def double(x):
        return 2 * x

    assert decorators.lean(double)(2) == 4
    (index,), (code,) = folder.rglob("*.nbi"), folder.rglob("*.nbc")
    for_integers = code.read_bytes()
    index.unlink()
    decorators.lean(double)(0.25)
    code.write_bytes(for_integers)  # as if only the new index had been written
    assert decorators.lean(double)(0.25) == 0.5


def test_a_full_disk(folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert kernels() == 0
    assert not [path for path in folder.rglob("*") if path.is_file()]


def test_a_folder_that_goes_during_the_run(folder):
    kernel = decorators.lean(lambda: 7)
    shutil.rmtree(folder)
    folder.write_text("a file in the way")
    assert (kernel(), kernels()) == (7, 0)
    folder.unlink()
    assert (kernels(), kernels()) == (0, 3)
