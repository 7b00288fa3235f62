"""How likely new rows are under a learned graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jointcausal.errors import InputError
from jointcausal.families.model import Model
from jointcausal.graph.unmeasured import covering_dag
from jointcausal.result.pag import whole_dag
from jointcausal.result.record import Record
from jointcausal.search.completion import without_gaps
from jointcausal.stats.view import view_of
from jointcausal.table.columns import listing, name_of
from jointcausal.table.limits import MOST_PARENTS
from jointcausal.table.preparing import prepare_experiment
from jointcausal.table.sampling import RowOptions


def log_likelihood(result: Record, old: pd.DataFrame, new: pd.DataFrame, types: Any, missing: Any) -> float:
    """In nats a row of `new`, with each column's family fitted on `old`, from which the result was learned."""
    result.need_whole("score")
    if absent := [repr(name_of(label)) for label in old.columns if label not in new.columns]:
        raise InputError(f"The rows to score lack the columns {listing(absent)}.")
    both = pd.concat([old, new[old.columns]], ignore_index=True)  # so that their categories are coded alike
    both = both.astype({label: "category" for label, kind in old.dtypes.items() if kind == "category"})
    ones, ignored = np.ones(len(both)), {c.name: "ignore" for c in result.columns if c.reason}
    wanted = dict.fromkeys(map(name_of, old.columns), types) if isinstance(types, str) else types or {}
    rows = RowOptions(weights=ones, groups=False, time=False)
    table = prepare_experiment(both, {**wanted, **ignored}, missing, None, rows).table
    filled = without_gaps(view_of(table)).view.source
    fitted, values = replace(filled, values=filled.values[:, : len(old)].copy()), filled.values[:, len(old) :]
    model, position = Model(view_of(fitted), {}, not result.settings.get("linear")), pd.Index(table.names)
    places = position.get_indexer([result.columns[place].name for place in result.places])
    dag, total = covering_dag(whole_dag(result), len(places)), 0.0
    for node in np.flatnonzero(places >= 0).tolist():
        child, parents = places[node], places[sorted(dag.pred[node])]
        parents = parents[parents >= 0][:MOST_PARENTS]
        densities = model.fit(child, model.choose(child, parents), parents).log_density(values[child], values[parents])
        total += densities[~np.isnan(table.values[child, len(old) :])].sum()
    return float(total / len(new))
