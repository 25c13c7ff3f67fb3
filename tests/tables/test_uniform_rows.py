"""The fast paths for uniform rows give the same document as the general parser."""

import json
import random

import numpy as np
import pytest

from service.errors import ServiceError
from service.limits import Limits
from service.tables import parse_json, parse_json_table
from service.tables.formats.json import uniform_rows
from service.tables.formats.json.uniform_rows import NumberRows, ObjectRows

ROWS = "[[1, 2.5e3], [-0.0, 9007199254740993],\n [18446744073709551615, 1E-400]]"
FAST_BODIES = [ROWS, f'{{"rows": {ROWS}}}', f'{{"columns": ["a", "b"], "data" : {ROWS}, "index": [1, 2, 3], "k": 2}}']
OBJECTS = '[{"a": 1, "b c": "x:y"}, {"b c": null, "a": -2.5e-3}, {"a": true, "b c": "\\u00e9}]"}]'
FAST_BODIES += [OBJECTS, f'{{"k": 2, "rows": {OBJECTS}, "keep": ["a"]}}']
SLOW_BODIES = [
    '[{"a": 1}, {"a": 2, "a": 3}]',
    '[{"a": 1}, {"a": 2, "b": 3}]',
    '[{"a": 1}, {}]',
    '[{"a": 1}, {"a": [2]}]',
    '[{"a": 1}, {"a": 1e999}]',
    '[{"a": 1}, {"a": "\\ud800"}]',
    '[{"a": 1}, {"a": 18446744073709551615}]',
    '[{"a": 1}, {"a": -118446744073709551615}]',
    '[{"a\\"": 1}]',
    f'{{"to": {OBJECTS}}}',
    f'{{"where": {{"rows": {ROWS}}}, "rows": []}}',
    f'{{"rows": {ROWS}, "rows": {ROWS}}}',
    f'{{"description": "\\"rows": {ROWS}}}',
    "[[1, 2], [3], [4, 5, 6]]",
    "[[1, [2]], [3, 4]]",
    "[[], []]",
    "[[1], []]",
    "[[1, 2], 7, [[4], 5, 6]]",
    "[[1, 2], [3, 4], 5]",
    '[[1, 2], [3, "],[4,"]]',
    '[[1], [{"a": 1}]]',
    "[[1, true], [2, null]]",
    "[[1e999]]",
    "[[118446744073709551615]]",
]


@pytest.fixture(autouse=True)
def enable_fast_path(monkeypatch):
    monkeypatch.setattr(uniform_rows, "_MIN_BODY_BYTES", 0)


def describe_parse(parse, body):
    """The document as text, and the matrices that it holds."""
    matrices = []

    def to_plain(value):
        if isinstance(value, NumberRows):
            assert np.array_equal(value.matrix, np.array([[float(cell) for cell in row] for row in value]))
            matrices.append(value.matrix)
            return list(value)
        return "a long integer"

    def to_objects(value):
        if not isinstance(value, ObjectRows):
            return value
        matrices.append(value)
        return [dict(zip(value.keys, row, strict=True)) for row in value]

    try:
        document = parse(body.encode(), Limits())
        if isinstance(document, dict):
            document = {key: to_objects(value) for key, value in document.items()}
        return json.dumps(to_objects(document), default=to_plain, sort_keys=True), len(matrices)
    except ServiceError as error:
        return error.detail, 0


@pytest.mark.parametrize("body", FAST_BODIES + SLOW_BODIES)
def test_parse_json_table_fast_path_needs_uniform_rows(body):
    assert describe_parse(parse_json_table, body) == (describe_parse(parse_json, body)[0], int(body in FAST_BODIES))


def test_parse_json_table_matches_parse_json_on_mutations():
    generator = random.Random(0)
    for _ in range(5000):
        body = list(generator.choice(FAST_BODIES))
        for _ in range(generator.randint(1, 3)):
            index = generator.randrange(len(body))
            body[index : index + generator.randint(0, 2)] = generator.choice(["", *'[]{},:"\\ 0-+.e', "[1]", '"rows":'])
        body = "".join(body)
        assert describe_parse(parse_json_table, body)[0] == describe_parse(parse_json, body)[0], body


@pytest.mark.parametrize("width", [1, 2, 31, 32, 33, 100])
def test_parse_json_table_finds_ragged_row_at_any_offset(width):
    for padding in range(70):
        rows = [[1] * width] * 3
        assert describe_parse(parse_json_table, " " * padding + json.dumps(rows).replace(",", "," + " " * padding))[1]
        for ragged in (
            [[1] * (width + 1), [1] * (width - 1), rows[0]],
            [rows[0], [1] * (width - 1), [1] * (width + 1)],
        ):
            body = json.dumps(ragged).replace("[[", "[[" + " " * padding)
            assert describe_parse(parse_json_table, body) == (json.dumps(ragged), 0)


def test_parse_json_table_preserves_other_columns(sqlite_api):
    table = {"columns": ["id", "x"], "rows": [[2**53 + 1, 2], [7, 4.0]]}
    version = sqlite_api.fit(table)
    assert repr(sqlite_api.call(version, "transform", table)["rows"]) == "[[9007199254740993, -1.0], [7, 1.0]]"
    assert sqlite_api.find_neighbors(version, {"rows": [[2]]}, k=1)[0][0]["id"] == 2**53 + 1
