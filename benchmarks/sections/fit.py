"""A large numeric fit from CSV, against FastAPI, pandas, scikit-learn and joblib.

The time runs from the upload to the response to a first search, with the model synced to disk. It also includes all
later time in which a server thread runs or waits for the disk: for Scalekeeper, the cache file and SQLite's checkpoint.
The peer parses with pyarrow and searches by brute force, so it builds no index.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import inputs
from benchmarks.harness.figures import SCALEKEEPER, SECONDS, Figure, build_speedup
from benchmarks.harness.fit_trial import FitTrial
from benchmarks.harness.neighbor_queries import check_distances
from benchmarks.harness.servers import run_fastapi, run_scalekeeper
from benchmarks.harness.timing import get_run_size, measure_medians

PEER = "FastAPI + pandas + scikit-learn"


def run(quick: bool) -> Iterator[Figure]:
    size, query = get_run_size(quick), inputs.generate_queries(1)[0]
    rows = inputs.generate_rows(size.large_row_count)
    labels = np.array(["denied", "approved"])[inputs.compute_labels(rows)]
    for suffix, columns, options in (("", {}, {}), (" and a text label", {"y": labels}, {"label": "y"})):
        body = inputs.encode_csv(inputs.to_table(rows, **columns))
        with run_scalekeeper() as server, run_fastapi("numeric") as peer:
            servers = {SCALEKEEPER: server, PEER: peer}
            trials = {side: FitTrial(each, body, query, **options) for side, each in servers.items()}
            seconds = measure_medians(trials, size.round_count)
        check_distances(trials[PEER].distances, trials[SCALEKEEPER].distances)
        yield build_speedup(f"{inputs.format_shape(len(rows))}{suffix}, {len(body) / 1e6:.0f} MB", seconds, SECONDS)
