"""A response mirrors its request."""

import csv as standard_csv
import io
import json
import tracemalloc

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pytest

from service.cells import from_python
from service.input_schema import Dialect
from service.limits import Limits
from service.preprocessing.outputs import OutputGroup, Outputs
from service.tables import Format, Upload, bind_batch, decode_table, encode_batch, parse_json_table, write_columns
from tests.tables.uploads import (
    bind,
    encode_doubled,
    expect_error,
    fit,
    make_arrow,
    make_csv,
    make_parquet,
    write_batch,
)

TRAINING = fit("a,b\n1,2\n")


@pytest.mark.parametrize(
    ("body", "response"),
    [
        ([[1, None]], [[2, None]]),
        ([{"B": 1, "note": [1], "a": 2}], [{"B": 2, "note": [1], "a": 4}]),
        ({"rows": [[1, 2]]}, {"ref": "a@1", "columns": ["a", "b"], "rows": [[2, 4]]}),
        ({"rows": [{"b": 1, "a": 2}]}, {"ref": "a@1", "columns": ["b", "a"], "rows": [{"b": 2, "a": 4}]}),
        (
            {"columns": ["b", "n", "a"], "rows": [[1, 2**53 + 1, 3]]},
            {"ref": "a@1", "columns": ["b", "n", "a"], "rows": [[2, 2**53 + 1, 6]]},
        ),
        (
            {"columns": ["a", "b"], "index": [7], "data": [[1, 2]]},
            {"columns": ["a", "b"], "index": [7], "data": [[2, 4]]},
        ),
        ({"rows": []}, {"ref": "a@1", "columns": ["a", "b"], "rows": []}),
        ([], []),
        (",b,a\n007,1,NA\n", ",b,a\n007,2.0,\n"),
        ("a;n;b\n1,5;x.y;1.000\n", "a;n;b\n3,0;x.y;2000,0\n"),
        ('a,b\n"1,25",2\n', 'a,b\n"2,5","4,0"\n'),
        ("a,b\n", "a,b\n"),
        (make_csv("1,2\n", header=False), "2.0,4.0\n"),
        (Upload(Format.TSV, b"a\tb\n1\t2\n"), "a\tb\n2.0\t4.0\n"),
    ],
)
def test_encode_batch_mirrors_request_form(body, response):
    assert encode_doubled(TRAINING, body) == response


@pytest.mark.parametrize(
    "body",
    [[{"b": 1, "n": "007", "a": None}], "b,n,a\n1,007,\n", make_arrow(pa.table({"b": [1], "n": ["007"], "a": [None]}))],
)
def test_encode_batch_converts_between_formats(body):
    assert encode_doubled(TRAINING, body, Format.CSV) == "b,n,a\n2.0,007,\n"
    assert encode_doubled(TRAINING, body, Format.TSV, features_only=True) == "a\tb\n\t2.0\n"
    for format in (Format.ARROW, Format.PARQUET):
        assert encode_doubled(TRAINING, body, format).to_pylist() == [{"b": 2, "n": "007", "a": None}]
    response = encode_doubled(TRAINING, body, Format.JSON, features_only=True)
    assert (response if isinstance(body, list) else response["rows"]) == [[None, 2]]


@pytest.mark.parametrize("others", [{}, {'100% "sure"': ["%b", {"x": None}]}])
def test_encode_batch_many_object_rows_match_single_rows(others):
    rows = [{"b": n / 7, **others, "a": n or None} for n in range(20)]
    assert encode_doubled(TRAINING, rows) == [encode_doubled(TRAINING, [row])[0] for row in rows]


@pytest.mark.parametrize("key", ["note", 'a "b"', "back\\slash", "two\nlines"])
def test_encode_batch_many_object_rows_keep_any_key_and_long_integers(key):
    body = json.dumps([{"a": row, key: 2**70 + row} for row in range(40)]).encode()
    upload = Upload(Format.JSON, parse_json_table(body, Limits()))
    expected = [{"a": 2.0 * row, key: 2**70 + row} for row in range(40)]
    batch = bind(fit("a\n1\n"), upload)
    assert json.loads(write_batch(batch, 2 * batch.matrix, Format.JSON, envelope={})) == expected
    lines = write_batch(batch, 2 * batch.matrix, Format.JSON_LINES, envelope={}).splitlines()
    assert list(map(json.loads, lines)) == expected


def test_encode_batch_whole_numbers_use_training_decimal_mark():
    assert encode_doubled(fit("a;b\n1,5;2\n"), "a;b\n1;2\n") == "a;b\n2,0;4,0\n"


def test_encode_batch_omits_absent_features():
    read = bind(TRAINING, [{"b": 1}], optional=("a", "b"))
    assert write_batch(read, read.matrix, Format.JSON, envelope={}) == b'[{"b":1.0}]'
    assert write_batch(read, read.matrix, Format.CSV, envelope={}, features_only=True) == b"b\n1.0\n"


def test_write_csv_single_missing_cell_is_not_blank_line():
    assert encode_doubled(fit("x\n1\n"), [[None], [1]], Format.CSV) == 'x\n""\n2.0\n'


def test_write_csv_escapes_formulas_but_not_numbers():
    texts = ["=1+1", "+a", "-a", "@a", "\ta", " =1", '=a,"b"', "-122.23", "-1,5", "+1e5", "a=b", "a\nb"]

    def write_cells(**options):
        response = write_columns([("=name", pa.array(texts))], Format.CSV, **options)
        return [cell for (cell,) in standard_csv.reader(io.StringIO(response.decode()))]

    assert write_cells() == ["'=name"] + ["'" + text for text in texts[:7]] + texts[7:]
    assert write_cells(escape_formulas=False) == ["=name", *texts]


def test_write_columns_uses_dialect():
    columns = [("row", pa.array([1, -2])), ("distance", pa.array([0.5, None])), ("id", from_python([1.5, "a;b"]))]
    response = write_columns(columns, Format.CSV, dialect=Dialect(";", ","))
    assert response == b'row;distance;id\n1;0,5;1,5\n-2;;"a;b"\n'
    assert pa.ipc.open_stream(write_columns(columns, Format.ARROW)).read_all().column_names == ["row", "distance", "id"]


@pytest.mark.parametrize("format", [Format.CSV, Format.ARROW, Format.PARQUET])
def test_encode_batch_round_trips_bits(format):
    random = np.random.default_rng(1)
    values = random.normal(size=(40_000, 2)) * 10.0 ** random.integers(-300, 300, (40_000, 2))
    response = write_batch(bind(TRAINING, [[0, 0]] * 40_000), values, format, envelope={})
    assert bind(TRAINING, Upload(format, response)).matrix.tobytes() == values.tobytes()


MIXED = fit("x,city\n1,a\n", infer_categorical=True)
ONE_HOT = (OutputGroup(range(1), range(1), ("x",)), OutputGroup(range(1, 2), range(1, 3), ("city_=a,b", "city_c")))


def encode_one_hot(body, format=Format.JSON, **options):
    batch = bind(MIXED, body)
    values = np.tile([5.0, 1.0, 0.0], (len(batch.matrix), 1))
    return encode_batch(batch, Outputs(values, ONE_HOT), format, envelope={}, **options)


@pytest.mark.parametrize("row_count", [1, 200])
def test_encode_batch_puts_outputs_at_their_column(row_count):
    rows = [{"city": "a", "note": "n", "X": 1}] * row_count
    expected = {"city_=a,b": 1, "city_c": 0, "note": "n", "X": 5}
    assert [list(row.items()) for row in orjson.loads(encode_one_hot(rows))] == [list(expected.items())] * row_count
    assert encode_one_hot(rows, Format.CSV).decode() == '"city_=a,b",city_c,note,X\n' + "1.0,0.0,n,5.0\n" * row_count
    assert orjson.loads(encode_one_hot(rows, features_only=True)) == [[5, 1, 0]] * row_count


def test_encode_batch_expands_pandas_category():
    frame = pd.DataFrame({"city": pd.Categorical(["a"]), "x": pd.array([1], "Int64")}, pd.Index([7], name="key"))
    response = pa.ipc.open_stream(encode_one_hot(make_arrow(pa.Table.from_pandas(frame)), Format.ARROW)).read_pandas()
    pd.testing.assert_frame_equal(response, pd.DataFrame({"city_=a,b": 1.0, "city_c": 0.0, "x": 5.0}, frame.index))


def test_encode_batch_rejects_output_that_collides():
    assert expect_error("duplicate_column", encode_one_hot, "x,city,city_c\n1,a,2\n").column == "city_c"


@pytest.mark.parametrize("format", Format)
def test_encode_batch_decoded_categories_read_back(format):
    batch = bind(fit("x,city_a,city_b\n1,1,0\n"), {"rows": [{"city_b": 0, "x": 1, "city_a": 1}] * 3})
    groups = (OutputGroup(range(1), range(1), ("x",)), OutputGroup(range(1, 3), range(1, 2), ("city",)))
    outputs = Outputs(np.ones((3, 2)), groups, {1: pa.array(["NA", None, "007"])})
    response = encode_batch(batch, outputs, format, envelope={})
    read = bind(MIXED, orjson.loads(response) if format == Format.JSON else Upload(format, response))
    assert read.table.names == ("city", "x")
    assert pa.array(read.categories["city"]).to_pylist() == ["NA", None, "007"]


@pytest.mark.parametrize("format", [Format.JSON, Format.JSON_LINES])
def test_encode_batch_object_rows_span_chunks(format):
    rows = [{"n": row, "b": row / 7, "m": "%b", "a": None, "z": row % 2 == 0} for row in range(30_000)]
    response = encode_doubled(TRAINING, rows, format)
    response = response if format == Format.JSON else list(map(orjson.loads, response.splitlines()))
    assert response == [row | {"b": 2 * row["b"]} for row in rows]


def test_encode_batch_rejects_response_over_decoded_limit():
    upload, limits = (
        make_parquet(pa.table({name: np.full(20_000, 1 / 3) for name in "ab"})),
        Limits(decoded_bytes=500_000),
    )
    batch = bind_batch(decode_table(upload, limits), TRAINING.schema, limits)
    assert "response" in expect_error("over_limit", write_batch, batch, batch.matrix, Format.JSON, envelope={}).detail
    assert len(write_batch(batch, batch.matrix, Format.ARROW, envelope={})) < 500_000


@pytest.mark.parametrize("row", [[1.5, 2.5], [1.5, None], {"a": 1.5, "b": 2.5}, {"a": 1.5, "b": 2.5, "n": [1]}])
def test_json_request_reserves_about_its_peak_memory(row):
    body, reserved = orjson.dumps([row] * 50_000), []

    class RecordingLimits(Limits):
        def reserve_memory(self, byte_count):
            reserved.append(byte_count)

    limits = RecordingLimits()
    tracemalloc.start()
    batch = bind_batch(
        decode_table(Upload(Format.JSON, parse_json_table(body, limits)), limits), TRAINING.schema, limits
    )
    write_batch(batch, batch.matrix, Format.JSON, envelope={})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak / 4 < sum(reserved) < 2 * peak


@pytest.mark.parametrize("column_count", range(1, 10))
def test_encode_batch_arrow_is_exact_for_every_small_shape(column_count):
    for row_count in (*range(1, 10), 17, 1000):
        matrix = np.random.default_rng(row_count).normal(size=(row_count, column_count))
        upload = make_arrow(pa.table(list(matrix.T), [f"c{index}" for index in range(column_count)]))
        response = encode_doubled(fit(upload), upload)
        assert np.array_equal(np.column_stack(response.columns), 2 * matrix)


@pytest.mark.parametrize("envelope_key", ["rows", "data", None])
def test_json_matrix_is_written_in_chunks(monkeypatch, envelope_key):
    monkeypatch.setattr("service.tables.formats.json.writer._CHUNK_CELLS", 4)
    rows = [[index / 8, None if index == 3 else 1.0] for index in range(7)]
    response = encode_doubled(fit("a,b\n1,2\n3,4\n"), {envelope_key: rows} if envelope_key else rows)
    expected = [[cell and 2 * cell for cell in row] for row in rows]
    assert (response[envelope_key] if envelope_key else response) == expected
