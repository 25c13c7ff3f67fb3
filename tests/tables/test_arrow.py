"""Arrow streams and Parquet files, in and out."""

import io
import struct
from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

from service.cells import to_python
from service.errors import LimitExceededError, ServiceError
from service.limits import Limits
from service.tables import Format, Upload
from service.tables.formats.arrow.float_stream import read_float_stream
from tests.tables.uploads import (
    bind,
    encode_doubled,
    expect_error,
    fit,
    make_arrow,
    make_parquet,
    make_upload,
    to_lists,
    write_batch,
)

in_both_formats = pytest.mark.parametrize("send", [make_arrow, make_parquet])


@in_both_formats
def test_read_arrow_numeric_types_become_float64(send):
    columns = {
        "int8": (pa.array([-128, None], pa.int8()), -128),
        "uint64": (pa.array([2**64 - 1, None], pa.uint64()), 2.0**64),
        "int64": (pa.array([2**53 + 1, None]), 2.0**53),
        "float16": (pa.array(np.array([1.5, np.nan], np.float16)), 1.5),
        "float32": (pa.array([0.1, None], pa.float32()), float(np.float32(0.1))),
        "decimal": (pa.array([Decimal("1234567.891234567891"), None]), 1234567.891234567891),
        "bool": (pa.array([True, None]), 1),
        "text": (pa.array(["2.5", "NA"]), 2.5),
    }
    for width in (5, len(columns)):
        chosen = dict(list(columns.items())[:width])
        upload = send(pa.table({name: array for name, (array, _) in chosen.items()}))
        expected = [[number for _, number in chosen.values()], [None] * width]
        assert to_lists(fit(upload)) == to_lists(bind(fit(upload), upload)) == expected


def test_read_arrow_kept_columns_are_plain():
    table = pa.table(
        {
            "x": [1, 2],
            "category": pa.array(["a", None]).dictionary_encode(),
            "view": pa.array(["b", "c" * 20], pa.string_view()),
            "runs": pa.RunEndEncodedArray.from_arrays([2], ["d"]),
            "lists": pa.array([["e"], []], pa.list_(pa.string_view())),
            "day": [date(2024, 1, 31), None],
        }
    )
    others = fit(make_arrow(pa.concat_tables([table, table]))).others
    assert [to_python(column.take([2])) for column in others.values()] == [["a"], ["b"], ["d"], [["e"]], ["2024-01-31"]]
    assert not any(word in str(column.type) for column in others.values() for word in ("view", "dictionary", "run_end"))


def test_read_arrow_accepts_feather():
    sink = io.BytesIO()
    feather.write_feather(pa.table({"x": [1, 2]}), sink)
    assert to_lists(fit(Upload(Format.ARROW, sink.getvalue()))) == [[1], [2]]


@in_both_formats
@pytest.mark.parametrize(
    "index",
    [pd.Index([7, 9, 8]), pd.Index([7, 9, 8], name="applicant"), pd.RangeIndex(7, 10, name="applicant")],
    ids=str,
)
def test_read_arrow_pandas_index_is_id_and_round_trips(send, index):
    frame = pd.DataFrame({"x": pd.array([1, None, 3], "Int64"), "city": pd.Categorical(["a", "b", "a"])}, index)
    upload = send(pa.Table.from_pandas(frame))
    training = fit(upload)
    assert training.schema.features == ("x",)
    assert to_python(training.others[training.schema.id]) == list(index)
    pd.testing.assert_frame_equal(encode_doubled(training, upload).to_pandas(), frame.assign(x=[2.0, np.nan, 6.0]))
    assert encode_doubled(training, upload, features_only=True).to_pandas().columns.tolist() == ["x"]
    assert encode_doubled(training, upload, Format.JSON)["rows"][1] == [None, "b", index[1]]


@in_both_formats
def test_read_arrow_invalid_cell_names_column(send):
    training = fit([{"x": 1}])
    assert expect_error("infinite_value", bind, training, send(pa.table({"x": [1, np.inf]}))).row == 1
    assert expect_error("not_a_number", bind, training, send(pa.table({"x": [date(2024, 1, 31)]}))).column == "x"
    expect_error("duplicate_column", fit, send(pa.table([[1], [2]], ["x", "x"])))


@in_both_formats
def test_read_arrow_rejects_truncated_or_foreign_body(send):
    format, content, _ = send(pa.table({"x": np.arange(100.0)}))
    for body in (content[: len(content) // 2], b"x\n1\n", b""):
        expect_error("bad_file", fit, Upload(format, body))


def test_read_arrow_rejects_invalid_utf8():
    content = make_arrow(pa.table({"x": [1], "note": ["zzzz"]})).content
    expect_error("bad_file", fit, Upload(Format.ARROW, content.replace(b"zzzz", b"\xff" * 4)))


def test_read_arrow_rejects_union():
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    assert expect_error("unsupported_column", fit, make_arrow(pa.table({"x": [1], "u": union}))).column == "u"


def make_repeated_text():
    indices = pa.array(np.zeros(2000, np.int32))
    return pa.table({"x": indices, "note": pa.DictionaryArray.from_arrays(indices, ["a" * 20_000])})


def make_zeros():
    return pa.table({"x": np.zeros(5_000_000)})


# A buffer must not outlive the pool that it came from.
WATCHED_POOLS = []
BOMBS = {
    "Parquet zeros": lambda: make_parquet(make_zeros()),
    "Parquet dictionary": lambda: make_parquet(make_repeated_text(), store_schema=False),
    "Parquet shared prefixes": lambda: make_parquet(
        pa.table({"x": [0] * 2000, "note": ["a" * 20_000] * 2000}),
        use_dictionary=False,
        column_encoding={"note": "DELTA_BYTE_ARRAY"},
        data_page_size=1 << 30,
    ),
    "Arrow zstd": lambda: make_arrow(pa.table({"x": [0], "note": ["a" * 40_000_000]}), "zstd"),
    "Arrow file": lambda: Upload(
        Format.ARROW_FILE, pl.from_arrow(make_zeros()).write_ipc(None, compression="zstd").getvalue()
    ),
    "Arrow dictionary": lambda: make_arrow(make_repeated_text()),
    "Arrow runs": lambda: make_arrow(pa.table({"x": pa.RunEndEncodedArray.from_arrays([2000], ["a" * 20_000])})),
    "Arrow nulls": lambda: make_arrow(pa.table({"x": pa.Array.from_buffers(pa.null(), 2**30, [None])})),
}


@pytest.mark.parametrize("bomb", BOMBS)
def test_decode_table_rejects_compression_bomb_before_allocating(bomb):
    upload, usual = BOMBS[bomb](), pa.default_memory_pool()
    assert len(upload.content) < 200_000
    pa.set_memory_pool(watched := pa.proxy_memory_pool(usual))
    try:
        expect_error("over_limit", fit, upload, limits=Limits(decoded_bytes=4_000_000))
    finally:
        pa.set_memory_pool(usual)
        WATCHED_POOLS.append(watched)
    assert watched.max_memory() < 10_000_000


@pytest.mark.parametrize(
    "limits", [Limits(columns=2), Limits(cells=20), Limits(decoded_bytes=200)], ids=["columns", "cells", "bytes"]
)
def test_decode_table_enforces_limits_in_every_format(limits):
    table = pa.table({name: range(10) for name in "abc"})
    for body in (
        make_arrow(table),
        make_parquet(table),
        table.to_pylist(),
        [[1, 2, 3]] * 10,
        "a,b,c\n" + "1,2,3\n" * 10,
    ):
        with pytest.raises(LimitExceededError):
            fit(body, limits=limits)


def flip_bit(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


def test_read_parquet_damaged_byte_never_changes_a_checksummed_value():
    data = pa.table({"x": [1.5, None, 2.5], "note": ["a", "b", "c"]})
    content = make_parquet(data, store_schema=False, write_page_checksum=True, write_statistics=False).content
    outcomes = Counter()
    for position in range(len(content)):
        try:
            training = fit(Upload(Format.PARQUET, flip_bit(content, position)))
        except ServiceError as error:
            outcomes[error.code] += 1
        else:
            outcomes["read"] += 1
            # No checksum covers the metadata, whose damage can rename a column or shorten the table.
            assert to_lists(training) == [[1.5], [None], [2.5]][: len(training.matrix)], position
    assert outcomes["bad_file"] > len(content) / 3
    assert outcomes.keys() <= {"read", "bad_file", "over_limit", "no_rows", "no_features", "bad_column_name"}


def test_read_parquet_verifies_page_checksum():
    content = make_parquet(
        pa.table({"x": [1.5, 2.5]}), compression="none", write_statistics=False, write_page_checksum=True
    ).content
    damaged = flip_bit(content, content.index(struct.pack("<d", 2.5)) + 6)
    assert "checksum" in expect_error("bad_file", fit, Upload(Format.PARQUET, damaged)).detail


def test_read_parquet_int96_keeps_far_dates_and_nanoseconds():
    far, precise = pa.array([datetime(9999, 12, 31), datetime(1, 1, 1)]), pa.array([1, None], pa.timestamp("ns"))
    data = pa.table({"x": [1, 2], "far": far, "precise": precise, "nested": pa.ListArray.from_arrays([0, 1, 2], far)})
    others = fit(make_parquet(data, use_deprecated_int96_timestamps=True, store_schema=False)).others
    assert (others["far"], others["precise"], others["nested"].flatten()) == (far, precise, far)


@pytest.mark.parametrize("format", [Format.ARROW, Format.ARROW_FILE, Format.PARQUET])
@pytest.mark.parametrize("second", [[3.0, 4.0], [3.0] * 500])
def test_decode_table_rejects_concatenated_files(format, second):
    content = b"".join(make_upload(pa.table({"x": values}), format).content for values in ([1.0, 2.0], second))
    assert "second" in expect_error("bad_file", fit, Upload(format, content)).detail


def test_decode_table_accepts_file_magic_in_text():
    data = pa.table({"x": [1], "note": ["PAR1PAR1 ARROW1ARROW1\0\0"]})
    for upload in (make_parquet(data, compression="none"), make_upload(data, Format.ARROW_FILE)):
        assert fit(upload).others["note"].to_pylist() == data["note"].to_pylist()


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
@pytest.mark.parametrize("format", [Format.ARROW, Format.ARROW_FILE])
def test_read_arrow_accepts_polars_file(compression, format):
    frame = pl.DataFrame({"x": [1, 2], "city": pl.Series(["b", "a"], dtype=pl.Categorical), "note": ["c", None]})
    upload = Upload(format, frame.write_ipc(None, compression=compression).getvalue())
    expected = {"x": [2, 4], "city": ["b", "a"], "note": ["c", None]}
    assert encode_doubled(fit(upload), upload).to_pydict() == expected


@in_both_formats
def test_read_arrow_pandas_period_is_kept(send):
    frame = pd.DataFrame({"month": pd.period_range("2026-01", periods=3, freq="M"), "x": [1, 2, 4]})
    schema = fit(send(pa.Table.from_pandas(frame))).schema
    assert (schema.features, schema.kept) == (("x",), ("month",))


@pytest.mark.parametrize("row_count", [1, 3, 8, 100])
def test_read_float_stream_matches_pyarrow(row_count):
    data = pa.table(list(np.random.default_rng(0).normal(size=(3, row_count))), ["b", "other", "a"])
    training = fit("a,b\n1,2\n")
    for content in (make_arrow(data).content, pl.from_arrow(data).write_ipc_stream(None).getvalue()):
        assert read_float_stream(content, Format.ARROW, Limits()).data == data
        response = encode_doubled(training, Upload(Format.ARROW, content))
        assert np.array_equal(np.array(response.columns), np.array(data.columns) * [[2], [1], [2]])


@pytest.mark.parametrize("row_count", [1, 2, 9, 666, 667])
def test_write_parquet_of_floats_matches_other_readers(row_count):
    training = fit("a,b,c\n1,2,3\n")
    for seed in range(2):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(row_count, 3)), columns=list("cab"))
        frame.index += 5
        batch = bind(training, Upload(Format.PARQUET, frame.to_parquet()))
        response = write_batch(batch, 2 * batch.matrix, Format.PARQUET, envelope={})
        pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(response)), 2 * frame, check_exact=True)
        assert np.array_equal(pl.read_parquet(response).to_numpy(), 2 * frame)


def test_read_float_stream_damaged_metadata_never_changes_a_value():
    content = make_arrow(pa.table({"a": [1.5, 2.5], "b": [3.5, 4.5]})).content
    positions = range(content.index(struct.pack("<d", 1.5)))
    tables = [table for at in positions if (table := read_float_stream(flip_bit(content, at), Format.ARROW, Limits()))]
    assert 0 < len(tables) < len(positions) / 2
    assert all(table.read_block((0, 1), frozenset()).tolist() == [[1.5, 3.5], [2.5, 4.5]] for table in tables)


def test_read_float_stream_declines_other_streams():
    for data in (pa.table({"a": [1.5, None]}), pa.table({"a": [1, 2]}), pa.concat_tables([pa.table({"a": [1.5]})] * 2)):
        assert read_float_stream(make_arrow(data).content, Format.ARROW, Limits()) is None
