import pyarrow as pa
import pytest

from service.cells import to_python
from service.errors import LimitExceededError
from service.limits import Limits
from service.tables import Format, Upload, decode_table, parse_json, split_envelope, write_columns
from tests.tables.uploads import LIMITS, bind, encode_doubled, expect_error, fit, to_lists


@pytest.mark.parametrize(
    "body",
    [
        {"rows": [{"a": 1, "b": None}, {"b": 2.5, "a": -0.0}]},
        {"columns": ["a", "b"], "rows": [[1, "NA"], ["0", " 2.5 "]]},
        [{"a": True, "b": ""}, {"a": False, "b": 2.5}],
        {"columns": ["a", "b"], "index": [7, 9], "data": [[1, None], [0, 2.5]]},
    ],
)
def test_json_table_forms_are_equivalent(body):
    training = fit(body)
    assert training.schema.features == ("a", "b")
    assert repr(to_lists(training)) == repr(to_lists(bind(training, body))) == "[[1.0, None], [0.0, 2.5]]"


def test_json_table_unnamed_arrays_get_positional_names():
    assert fit([[1, "a", 2]]).schema.features == ("x0", "x2")


def test_json_table_preserves_other_columns():
    rows = [[2**53 + 1, 1, "007", True], [2, 2, "NA", {"a": 1.0}]]
    others = fit({"columns": ["id", "x", "y", "z"], "rows": rows}, label="y").others
    assert [to_python(column) for column in others.values()] == [[2**53 + 1, 2], ["007", "NA"], [True, {"a": 1.0}]]


@pytest.mark.parametrize("cell", ["1_0", "1,250", "$3", True, [1], "0x1F"])
def test_json_table_rejects_non_number(cell):
    body = [[2.5], [3], [cell]]
    for error in (expect_error("not_a_number", fit, body), expect_error("not_a_number", bind, fit([[2]]), body)):
        assert (error.row, error.column) == (2, "x0")


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"a": {"0": 1}, "b": {"0": 2}}, "bad_table"),
        ({"a": [1, 2], "b": [3, 4]}, "bad_table"),
        ({"rows": [1, 2]}, "bad_table"),
        ({"rows": [[1], {"a": 1}]}, "bad_table"),
        ({"rows": "a"}, "bad_table"),
        ({"columns": "a", "rows": [[1]]}, "bad_table"),
        ({"columns": ["a"]}, "bad_table"),
        ({"columns": ["a"], "index": [1, 2], "data": [[1]]}, "bad_table"),
        (3, "bad_table"),
        ([[1, 2], [3]], "ragged_row"),
        ({"columns": ["a", "a"], "rows": [[1, 2]]}, "duplicate_column"),
        ([{"a\0": 1}], "bad_column_name"),
        ([{"a": 1, "b": 2}, {"a": 3}], "missing_column"),
        ([["inf"]], "infinite_value"),
        ({"columns": ["a"], "rows": []}, "no_rows"),
    ],
)
def test_json_table_rejects_invalid_shape(body, code):
    expect_error(code, fit, body)


def test_split_envelope_options_are_not_table():
    for options in ({"tags": {"a": "b"}}, {"statistics": {"features": []}}, {"ids": [1], "importance": {"a": 0}}, {}):
        assert split_envelope(options, ["tags", "statistics", "ids", "importance"]) == (None, options)
    assert split_envelope({"rows": [[1]], "k": 3, "index": 1}, ())[1] == {"k": 3, "index": 1}


@pytest.mark.parametrize(
    ("body", "code", "mention"),
    [
        (b"", "bad_json", "JSON"),
        (b"[[NaN]]", "bad_json", "null"),
        (b"[[-Infinity]]", "bad_json", "null"),
        (b'["\xff"]', "bad_json", "UTF-8"),
        (b"[[1e999]]", "infinite_value", "finite"),
        (b'[{"a": 1, "a": 2}]', "duplicate_key", "'a'"),
        (b'{"k": 1, "rows": [], "k": 2}', "duplicate_key", "'k'"),
    ],
)
def test_parse_json_error_names_cause(body, code, mention):
    assert mention in expect_error(code, parse_json, body, LIMITS).detail


def test_parse_json_ignores_byte_order_mark():
    assert parse_json(b"\xef\xbb\xbf[1]", LIMITS) == [1]


def test_parse_json_limits_nesting_outside_strings():
    limits = Limits(nesting=3)
    assert parse_json(rb'[[["[[[[\"[[:", "\\"], [], {"a": 1}]]', limits)
    for body in (b"[[[[]]]]", b'["]]]", [[], [[]]]]', b'{"a":' * 5000, b"[" * 100_000):
        with pytest.raises(LimitExceededError):
            parse_json(body, limits)


def test_split_envelope_names_column_oriented_json_but_not_misspelled_option():
    for document in ({"income": [1, 2]}, {"income": [1], "age": [2], "ids": [1]}, {"rows": {"income": [1]}}):
        assert "column-oriented" in expect_error("bad_table", split_envelope, document, ["ids"]).detail
    assert split_envelope({"id": [1]}, ["ids"]) == (None, {"id": [1]})


@pytest.mark.parametrize("row_count", [1, 200])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n \n"])
def test_json_lines_round_trips(row_count, ending):
    upload = Upload(Format.JSON_LINES, ("\ufeff" + ('{"n": "a\\nb", "x": 1.5}' + ending) * row_count).encode())
    training = fit(upload)
    assert encode_doubled(training, upload) == '{"n":"a\\nb","x":3.0}\n' * row_count
    assert encode_doubled(training, upload, features_only=True) == "[3.0]\n" * row_count
    assert encode_doubled(training, upload, Format.JSON)["rows"] == [{"n": "a\nb", "x": 3}] * row_count


def test_json_lines_from_other_formats():
    assert encode_doubled(fit("x\n1\n"), "n,x\na,NA\n", Format.JSON_LINES) == '{"n":"a","x":null}\n'
    assert encode_doubled(fit("x\n1\n"), Upload(Format.JSON_LINES, b"[1]\n[2]")) == "[2.0]\n[4.0]\n"
    assert write_columns([("row", pa.array([1, 2]))], Format.JSON_LINES) == b'{"row":1}\n{"row":2}\n'


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b'{"x": 1', "bad_json"),
        (b'{"x": 1}, {"x": 2}', "bad_json"),
        (b'{"x": "a"}', "not_a_number"),
        (b"{}", "missing_column"),
        (b'{"x": 1e999}', "infinite_value"),
    ],
)
def test_json_lines_error_has_line(line, code):
    assert expect_error(code, fit, Upload(Format.JSON_LINES, b'{"x": 1}\n\n%b\n{"x": 2}' % line)).line == 3


@pytest.mark.parametrize("padding_count", [0, 400])
@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\n\n"])
@pytest.mark.parametrize(
    ("row", "split_row"),
    [
        (b'{"x": 1, "y": 2}', b'{"x": 1\n"y": 2}'),
        (b'{"x": 1, "y": "a"}', b'{"x": 1, "y": "}\n{"}'),
        (b'{"x": 1, "y": []}', b'{"x": 1, "y": [{}\n{}]}'),
        (b"[1, 2]", b"[1\n2]"),
        (b"[1, null]", b"[1\n[2]]"),
        (b'[1, "a"]', b'[1, "]\n["]'),
    ],
)
def test_json_lines_rejects_split_row_beside_line_with_two_rows(row, split_row, ending, padding_count):
    padding, two_rows = [row] * padding_count, row + b"," + row
    for lines in ([split_row, two_rows], [two_rows, split_row]):
        error = expect_error("bad_json", fit, Upload(Format.JSON_LINES, ending.join(padding + lines)))
        assert error.line == 1 + padding_count * ending.count(b"\n")
    indented = (ending + b" ").join([*padding, row, row])
    assert decode_table(Upload(Format.JSON_LINES, indented), LIMITS).row_count == padding_count + 2


@pytest.mark.parametrize("row_count", [15, 16, 70_000])
def test_json_lines_of_numbers_round_trips(row_count):
    upload = Upload(Format.JSON_LINES, b'{"x": 1.5, "y": null}\n' * row_count)
    assert encode_doubled(fit("x,y\n1,2\n"), upload) == '{"x":3.0,"y":null}\n' * row_count


def test_parse_json_names_json_lines():
    assert "x-ndjson" in expect_error("bad_json", parse_json, b'{"x": 1}\n{"x": 2}\n', LIMITS).detail
