"""Imports run one way, and the command starts without the heavy libraries."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import jointcausal

PACKAGE = Path(jointcausal.__file__).parent
# A part may import from its own line and the lines below. The manual's architecture page says what each does.
LAYERS = [
    "__init__ __main__ cli",
    "experiments",
    "api",
    "result",
    "methods",
    "reasoning",
    "search",
    "problem",
    "independence",
    "families",
    "stats",
    "knowledge simulate",
    "table graph",
    "psl",
    "compiled",
    "errors arrays shipped threads tuning",
]
DEPTH = {part: depth for depth, line in enumerate(LAYERS) for part in line.split()}


def module_name(path):
    return ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "jointcausal":
            source = node.module.removeprefix("jointcausal").lstrip(".")
            for alias in node.names:
                whole = f"{source}.{alias.name}".lstrip(".")
                yield from filter(None, [whole if whole in MODULES else source])


def test_parts_import_only_from_below():
    upward = [
        (module, other)
        for module, tree in MODULES.items()
        for other in imported(ast.walk(tree))
        if DEPTH[other.split(".")[0]] < DEPTH[module.split(".")[0]]
    ]
    assert not upward


def test_no_ring_of_imports():
    """Those within functions and for type checking count too."""
    needs = {module: set(imported(ast.walk(tree))) for module, tree in MODULES.items()}
    assert set(TopologicalSorter(needs).static_order()) == set(MODULES)


def test_help_loads_no_numerical_library():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "jointcausal", "--help"], capture_output=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert b"discover" in done.stdout and "typer" in loaded
    assert not loaded & {"numba", "pandas", "numpy"}


def test_only_one_part_knows_of_numba():
    def libraries(tree):
        for node in ast.walk(tree):
            yield from [alias.name for alias in node.names] if isinstance(node, ast.Import) else ()
            yield from [node.module] if isinstance(node, ast.ImportFrom) else ()

    knowing = {
        m for m, tree in MODULES.items() if any(name.startswith(("numba", "llvmlite")) for name in libraries(tree))
    }
    assert {module.split(".")[0] for module in knowing} == {"compiled"}
