"""Layers for graphs too large for Graphviz's own layout, which can take minutes and cannot be interrupted."""

import math
from collections import defaultdict
from graphlib import TopologicalSorter
from statistics import fmean

from jointcausal.result.record import Record

_ROW, _LETTER, _BETWEEN = 36, 8, 90  # points: the height of a row, the width of a letter, space for edges


def positions(result: Record, names: set[str]) -> dict[str, tuple[float, float]]:
    """Where each of `names` goes: left to right by tier and then causal depth, and near its parents."""
    used = [result.columns[place].name for place in result.places]
    tiers = dict(zip(used, result.constraints.tiers.tolist(), strict=True))
    used += result.hidden_names
    parents: dict[str, list[str]] = {name: [] for name in (*(column.name for column in result.columns), *used)}
    for a, b in (*result.findings.dag.tolist(), *result.findings.hidden_arcs.tolist()):
        parents[used[b]].append(used[a])
    layer_of: dict[str, tuple[int, int]] = {}
    layers = defaultdict(list)
    for name in TopologicalSorter(parents).static_order():
        above = [layer_of[parent] for parent in parents[name]]
        tier = tiers[name] if tiers.get(name, -1) >= 0 else max(above, default=(0, 0))[0]
        layer_of[name] = tier, max((depth + 1 for other, depth in above if other == tier), default=0)
        if name in names:
            layers[layer_of[name]].append(name)

    tallest = math.ceil(2 * math.sqrt(len(names)))
    placed: dict[str, tuple[float, float]] = {}
    left = 0.0
    for _, members in sorted(layers.items()):
        members.sort(key=lambda name: fmean([placed[p][1] for p in parents[name] if p in placed] or [0]))
        files = math.ceil(len(members) / tallest)  # a tall layer is folded
        width = _LETTER * max(6, *map(len, members)) + _BETWEEN
        for at, name in enumerate(members):
            placed[name] = (
                left + (at % files + 0.5) * width,
                _ROW * tallest * ((at + 0.5) / len(members) - 0.5),
            )
        left += files * width
    return placed
