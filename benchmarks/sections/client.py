"""Calls of the Python client, from a DataFrame to a DataFrame.

The peer is urllib3 and orjson calling the FastAPI peer. The time includes the client's work, which runs on the load
generator's core. The client sends through libcurl, which gives most of its gain for one row. Searches have k=10 on
100,000 × 16.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import orjson
import pandas as pd
from scalekeeper_client import Client
from urllib3 import HTTPConnectionPool

from benchmarks.harness import inputs
from benchmarks.harness.figures import MILLISECONDS, SCALEKEEPER, Figure, build_speedup, format_count
from benchmarks.harness.fit_trial import wait_until_idle
from benchmarks.harness.load import CSV, HOST, JSON, encode_json, encode_post, fetch
from benchmarks.harness.neighbor_queries import K
from benchmarks.harness.servers import run_fastapi, run_scalekeeper
from benchmarks.harness.timing import get_run_size, make_trial, measure_medians

PEER = "urllib3 + FastAPI + scikit-learn"


def run(quick: bool) -> Iterator[Figure]:
    size, row_count = get_run_size(quick), 2000 if quick else 100_000
    body = inputs.encode_csv(inputs.to_table(inputs.generate_rows(row_count)))
    with (
        run_scalekeeper() as server,
        run_fastapi("numeric") as peer,
        Client(f"http://{HOST}:{server.port}") as client,
        HTTPConnectionPool(HOST, peer.port) as pool,
    ):
        for port in (server.port, peer.port):
            fetch(port, encode_post("/v1/scalers/bench", body, CSV))
        wait_until_idle(server)
        for method, call_client, call_peer, batch_sizes in (
            ("transform", partial(client.transform, "bench@1"), _transform_with_peer, (1, 1000, row_count)),
            ("neighbors", partial(client.neighbors, "bench@1", k=K), _search_with_peer, (1, 100)),
        ):
            for batch_size in batch_sizes:
                frame = inputs.to_table(inputs.generate_queries(batch_size)).to_pandas()
                calls = {SCALEKEEPER: partial(call_client, frame), PEER: partial(call_peer, pool, frame)}
                expected = calls[PEER]()
                np.testing.assert_allclose(calls[SCALEKEEPER]()[expected.columns], expected, rtol=0, atol=1e-9)
                trials = {side: make_trial(call, size.trial_seconds / 2) for side, call in calls.items()}
                seconds = measure_medians(trials, size.round_count)
                yield build_speedup(f"`{method}`, {format_count(batch_size, 'row')}", seconds, MILLISECONDS)


def _transform_with_peer(pool: HTTPConnectionPool, frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(np.array(_post_rows(pool, "transform", frame)["rows"]), frame.index, frame.columns, copy=False)


def _search_with_peer(pool: HTTPConnectionPool, frame: pd.DataFrame) -> pd.DataFrame:
    response = _post_rows(pool, "neighbors", frame, k=K)
    columns = {"row": np.ravel(response["rows"]), "distance": np.ravel(response["distances"])}
    return pd.DataFrame(columns, frame.index.repeat(K), copy=False)


def _post_rows(pool: HTTPConnectionPool, action: str, frame: pd.DataFrame, **options: object) -> Any:
    body = encode_json({"rows": np.ascontiguousarray(frame.to_numpy()), **options})
    return orjson.loads(pool.urlopen("POST", f"/v1/scalers/bench/{action}", body, {"Content-Type": JSON}).data)
