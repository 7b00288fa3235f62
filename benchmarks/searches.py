"""The tests that each search needs from the same moral graph, on the long mixed sets that designs.py writes.

python benchmarks/searches.py FOLDER
"""

import sys
from pathlib import Path

from peer_sets import read_sets

import jointcausal as jc

if __name__ == "__main__":
    print("| Set | Moral graph | Method | Tests for the skeleton | Errors |")
    for data in read_sets(Path(sys.argv[1])):
        if data.group == "mixed" and data.name.endswith("n5000"):
            frame, truth = data.frame(), data.truth()
            truth.add_nodes_from(frame.columns)
            for source, moral in ("MGM's", jc.mgm(frame).graph), ("true", jc.graph.moralize(truth)):
                for method, prune in ("pc-stable", False), ("triangle", False), ("cn", False), ("cn", True):
                    result = jc.discover(frame, method, moral_graph=moral, prune=prune)
                    tests, errors = result.report["skeleton_tests"], jc.graph.shd(result, truth)
                    print(f"| {data.name} | {source} | `{method}`{', pruned' * prune} | {tests:,} | {errors} |")
