"""Tables that break the textbooks' assumptions: curves, products, uneven noise, ratings, counts and costs."""

from collections.abc import Callable, Hashable, Sequence

import networkx as nx
import numpy as np
import pandas as pd
from numpy.random import Generator

from jointcausal.arrays import Floats
from jointcausal.errors import InputError
from jointcausal.simulate.drawing import NOISES, draw_levels, families, generators, noise_of, signed, unit

_CURVES: tuple[Callable[[Floats], Floats], ...] = (
    lambda x: np.tanh(2 * x),  # saturating
    lambda x: np.logaddexp(0, 2 * x),  # accelerating
    lambda x: np.sqrt(x * x + 0.5),  # a U
    lambda x: np.exp(-x * x),  # a hump
    lambda x: np.sin(1.7 * x),
)
_SCALES: tuple[Callable[[Floats], Floats], ...] = (lambda x: np.exp(0.8 * x), lambda x: 100 / (1 + np.exp(-1.4 * x)))
_KINDS = ("binary", "word", "rating", "count", "cost", "lab", "measurement")
_WORDS = ("red", "green", "blue", "grey")


def curved(
    dag: nx.DiGraph,
    rows: int,
    *,
    curves: float = 0.75,
    products: float = 0.0,
    spread: float = 0.0,
    scales: float = 0.0,
    noise: str = "gaussian",
    seed: int = 0,
) -> pd.DataFrame:
    """Measurements. Each option is the share of cases in which something is not as a line would have it.

    curves    an edge saturates, accelerates, or is a U, a hump or a wave
    products  a column of two or more parents also depends on the product of two
    spread    an edge also changes the size of its child's noise
    scales    a column is recorded on a skewed or bounded scale
    noise     as for `linear_gaussian`, or "any" for one of those at random in each column
    """
    _check_shares(curves=curves, products=products, spread=spread, scales=scales)
    draws = list(NOISES.values()) if noise == "any" else [noise_of(noise)]
    model, chance = generators(rows, seed)
    columns: dict[Hashable, Floats] = {}
    for node, parents in families(dag):
        causes = [columns[parent] for parent in parents]
        error = model.uniform(0.5, 1) * draws[model.integers(len(draws))](chance, rows)
        for cause in causes:
            error *= np.exp(signed((0.25, 0.5), model) * np.tanh(cause) * (model.random() < spread))
        columns[node] = unit(_mean(causes, rows, (0.4, 1), curves, products, model) + error)
    for node in dag:
        scale = _SCALES[model.integers(len(_SCALES))]
        columns[node] = scale(columns[node]) if model.random() < scales else columns[node]
    return pd.DataFrame({node: columns[node] for node in dag})


def cohort(
    dag: nx.DiGraph,
    rows: int,
    *,
    kinds: Sequence[str] = _KINDS,
    curves: float = 0.4,
    products: float = 0.25,
    seed: int = 0,
) -> pd.DataFrame:
    """A study's mix of columns, each of one of the `kinds` at random. `curves` and `products` are as for `curved`.

    binary, word, rating  0 or 1; one of four words; 1 to 5
    count, cost           negative binomial; 0 or else lognormal
    lab, measurement      lognormal; Gaussian, to one decimal
    """
    _check_shares(curves=curves, products=products)
    if not kinds or set(kinds) - set(_KINDS):
        raise InputError(f"kinds must be some of {', '.join(_KINDS)}, not {kinds!r}.")
    model, chance = generators(rows, seed)
    recorded: dict[Hashable, np.ndarray] = {}
    acting: dict[Hashable, Floats] = {}
    for node, parents in families(dag):
        causes, kind = [acting[parent] for parent in parents], kinds[int(model.integers(len(kinds)))]
        mean, level = _mean(causes, rows, (0.3, 0.7), curves, products, model), model.uniform(-1, 1)
        if kind == "word":
            rivals = [_mean(causes, rows, (0.3, 0.7), curves, 0, model) for _ in _WORDS[1:]]
            codes = draw_levels(np.exp(1.5 * np.array([mean, *rivals])), chance)
            recorded[node], acting[node] = (
                np.array(_WORDS)[codes],
                unit(model.permutation(len(_WORDS))[codes].astype(float)),
            )
            continue
        latent = 1.5 * mean + level + chance.logistic(size=rows)
        gaussian = mean + chance.standard_normal(rows)
        if kind in ("binary", "rating"):
            recorded[node] = (
                (latent > 0).astype(int) if kind == "binary" else 1 + np.digitize(latent, [-2, -0.6, 0.6, 2])
            )
        elif kind == "count":
            recorded[node] = chance.poisson(chance.gamma(4, np.exp(1 + level + 0.7 * mean) / 4))
        elif kind == "cost":
            recorded[node] = (latent > 0) * np.exp(5 + gaussian).round(2)
        else:
            recorded[node] = np.exp(0.6 * gaussian).round(3) if kind == "lab" else (60 + 8 * gaussian).round(1)
        acting[node] = unit(
            np.log1p(recorded[node]) if kind in ("count", "cost") else gaussian if kind == "lab" else recorded[node]
        )
    return pd.DataFrame({node: recorded[node] for node in dag})


def _mean(
    causes: list[Floats], rows: int, weights: tuple[float, float], curves: float, products: float, model: Generator
) -> Floats:
    total = np.zeros(rows)
    for cause in causes:
        curve, shift, bends = _CURVES[model.integers(len(_CURVES))], model.uniform(-0.6, 0.6), model.random() < curves
        bent = unit(curve(cause.clip(-4, 4) - shift)) if bends and len(np.unique(cause[:500])) > 2 else cause
        total += signed(weights, model) * bent
    if len(causes) > 1 and model.random() < products:
        total += signed(weights, model) * 0.7 * unit(np.tanh(causes[0]) * np.tanh(causes[1]))
    return total


def _check_shares(**shares: float) -> None:
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} must be between 0 and 1, not {share}.")
