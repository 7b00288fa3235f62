"""The cache of compiled kernels, on copies of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import jointcausal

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
    for name in "__init__", "errors", "compiled/__init__", "compiled/decorators":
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
