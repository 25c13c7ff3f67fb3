"""`StandardScaler` and `NearestNeighbors` for a numeric table."""

import io
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from benchmarks.peers.base import SKLEARN_CONFIG, build_response, create_app, save_model


class Model(NamedTuple):
    columns: list[str]
    scaler: StandardScaler
    index: NearestNeighbors


models: dict[str, Model] = {}


async def fit_model(request: Request) -> Response:
    """Fit in a thread, so that the event loop serves other requests meanwhile."""
    name, is_csv = request.path_params["name"], request.headers["content-type"] == "text/csv"
    algorithm, label = request.query_params.get("algorithm", "brute"), request.query_params.get("label")
    models[name] = await run_in_threadpool(_build_model, name, await request.body(), is_csv, algorithm, label)
    return build_response(name=name)


@config_context(**SKLEARN_CONFIG)
def _build_model(name: str, body: bytes, is_csv: bool, algorithm: str, label: str | None) -> Model:
    labels = None
    if is_csv:
        frame = pd.read_csv(io.BytesIO(body), engine="pyarrow")
        labels = label and frame.pop(label)
        columns, matrix = list(frame.columns), frame.to_numpy()
    else:
        document = orjson.loads(body)
        columns, matrix = document["columns"], np.array(document["rows"])
    scaler = StandardScaler(copy=False).fit(matrix)
    model = Model(columns, scaler, NearestNeighbors(algorithm=algorithm).fit(scaler.transform(matrix)))
    save_model(name, (model, labels))
    return model


async def transform_rows(request: Request) -> Response:
    """Transform array rows or object rows, and respond in the same form."""
    columns, scaler, _ = models[request.path_params["name"]]
    rows = orjson.loads(await request.body())["rows"]
    if isinstance(rows[0], list):
        return build_response(rows=scaler.transform(np.array(rows)))
    scaled = scaler.transform(np.array(list(map(itemgetter(*columns), rows))))
    return build_response(rows=[dict(zip(columns, row, strict=False)) for row in scaled.tolist()])


async def find_neighbors(request: Request) -> Response:
    _, scaler, index = models[request.path_params["name"]]
    document = orjson.loads(await request.body())
    distances, rows = index.kneighbors(scaler.transform(np.array(document["rows"])), document["k"])
    return build_response(rows=rows, distances=distances)


app = create_app({"/transform": transform_rows, "/neighbors": find_neighbors, "": fit_model})
