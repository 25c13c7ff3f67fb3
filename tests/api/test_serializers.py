"""The JSON of neighbors, against the rows that were sent and brute force."""

import tracemalloc

import numpy as np
import pytest

from service.api import serializers
from service.neighbors.index import Index
from service.resources.budget import RequestBudget, ThreadBudget

TEXTS = ['a"b', "c\\", "],{", "é😀", "line\nbreak\x01"]
COLUMNS = ["id", 'x"', "y", "label", "note"]


def generate_rows(random, ids):
    notes = [None, 2**70, {"a": ["]"]}, *TEXTS]
    return [
        [f'"{each}\\', *random.normal(size=2).tolist(), [None, *TEXTS][random.integers(6)], notes[random.integers(8)]]
        for each in ids
    ]


@pytest.mark.parametrize("is_changed", [False, True])
@pytest.mark.parametrize("options", [{"k": 7}, {"radius": 0.3}, {"k": 3, "radius": 0.2}, {"radius": 0}], ids=str)
@pytest.mark.parametrize("query_count", [1, 25])
def test_neighbors_json_equals_brute_force(sqlite_api, monkeypatch, is_changed, options, query_count):
    monkeypatch.setattr(serializers, "_CHUNK_VALUES", 200)
    random = np.random.default_rng(query_count)
    rows, queries = generate_rows(random, range(80)), random.normal(size=(query_count, 2))
    version = sqlite_api.fit({"columns": COLUMNS, "rows": rows}, method="none", id="id", label="label", keep="note")
    if is_changed:
        rows[60:] = generate_rows(random, range(60, 100))
        version = sqlite_api.try_call(version, "rows", {"columns": COLUMNS, "rows": rows[60:]}).expect(201).json
    body = {"rows": queries.tolist(), "explain": True, "include_values": True} | options
    for query, actual in zip(queries, sqlite_api.find_neighbors(version, body), strict=True):
        squares = np.square(np.array([row[1:3] for row in rows]) - query)
        distances = np.sqrt(squares.sum(axis=1))
        assert actual == [
            {
                "row": row,
                "distance": pytest.approx(distances[row]),
                "id": rows[row][0],
                "label": rows[row][3],
                "shares": pytest.approx(dict(zip(COLUMNS[1:3], squares[row] / squares[row].sum(), strict=True))),
                "values": dict(zip(COLUMNS, rows[row], strict=True)),
            }
            for row in distances.argsort()[: options.get("k")]
            if distances[row] <= options.get("radius", np.inf)
        ]


def test_predict_returns_label_beyond_64_bits(sqlite_api):
    version = sqlite_api.fit({"columns": ["x", "label"], "rows": [[0, 2**70 + 1], [9, 1]]}, label="label")
    assert sqlite_api.call(version, "predict", {"rows": [[0]], "k": 1})["predictions"][0]["label"] == 2**70 + 1


@pytest.mark.parametrize("action", ["neighbors", "outliers"])
def test_shares_are_reserved_before_the_search(sqlite_api, monkeypatch, action):
    version, events = sqlite_api.fit({"rows": np.eye(4).tolist()}), []
    search = Index.search
    monkeypatch.setattr(RequestBudget, "reserve_response_items", lambda _, count, what: events.append(count))
    monkeypatch.setattr(Index, "search", lambda *args, **options: events.append("search") or search(*args, **options))
    sqlite_api.call(version, action, {"rows": [[0] * 4] * 5, "k": 3, "explain": True})
    assert 5 * 3 * 4 in events[: events.index("search")]


@pytest.mark.parametrize("name_length", [1, 300])
@pytest.mark.parametrize(
    "options", [{"k": 500}, {"k": 50, "explain": True}, {"k": 50, "include_values": True}], ids=str
)
def test_reservation_covers_peak_memory(sqlite_api, monkeypatch, name_length, options):
    random, reserved = np.random.default_rng(0), []
    columns = [letter * name_length for letter in "abcdefgh"]
    rows = [[*row, f"id {index}", index % 3] for index, row in enumerate(random.normal(size=(500, 8)).tolist())]
    version = sqlite_api.fit({"columns": [*columns, "id", "label"], "rows": rows}, id="id", label="label")
    body = {"rows": random.normal(size=(200, 8)).tolist()} | options
    monkeypatch.setattr(ThreadBudget, "_acquire_memory", lambda budget: reserved.append(budget.memory_bytes))
    tracemalloc.start()
    try:
        response = sqlite_api.try_call(version, "neighbors", body).expect(200)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(response.body) < peak_bytes <= max(reserved)
