"""A CSV gives the same result with its numbers split out as through pyarrow alone."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import ServiceError
from service.input_schema import NaValues
from service.tables import CsvOptions
from service.tables.formats.csv import number_columns, table
from service.tables.formats.csv.head import read_head
from tests.tables.uploads import LIMITS, bind, encode_doubled, fit, make_csv

ODD_CELLS = [
    *("", " ", "NA", "nan", "inf", "null", "true", "x", "[1]", "1]", "{}", "007", "+1", ".5", "5.", "1e999", "1 2"),
    *("-0", "-0.0", "1e-999", "5e-324", "1E5", " 3 ", "\t4", "1,5", "1.5", "1;5", "1\r", "\r1", '"2"', "1\n"),
    *("9007199254740993", "18446744073709551615", "18446744073709551616", "-9223372036854775809", "0." + "3" * 40),
]
CHANGES = [*ODD_CELLS, *[""] * 8, None, '"', '""', 'a"b', '"a"b', '"a"b"', ' "a"', '"a" ', '"a\nb"', '"a\rb"', "é"]
DIALECTS = [(",", "."), (";", ","), ("\t", "."), ("|", ",")]


def write_csv(rows, delimiter=",", line_end="\n"):
    header = [f"c{index}" for index in range(len(rows[0]))]
    return "".join(delimiter.join(row) + line_end for row in [header, *rows])


def describe_result(function):
    try:
        result = function()
    except ServiceError as error:
        return error.code, error.detail, error.line
    if isinstance(result, str):
        return result
    others = {name: column.to_pylist() for name, column in getattr(result, "others", {}).items()}
    return result.matrix.shape, result.matrix.tobytes(), others


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    cells=st.lists(st.sampled_from(["{}.5", "{}.25", "{}.75", "{}", "t{}", '"a, ""{}"""']), min_size=1, max_size=4),
    dialect=st.sampled_from(DIALECTS),
    line_end=st.sampled_from(["\n", "\n", "\r\n", "\r"]),
    has_last_end=st.booleans(),
    changes=st.lists(st.tuples(st.integers(56, 59), st.integers(0, 4), st.sampled_from(CHANGES)), max_size=3),
)
def test_result_or_error_matches_pyarrow(cells, dialect, line_end, has_last_end, changes):
    delimiter, mark = dialect
    cells = [*cells[1:], "{}.125", cells[0]] if len(cells) > 1 else ["{}.5"]
    rows = [[cell.replace(".", mark).format(row % 7 - 2) for cell in cells] for row in range(60)]
    training = fit(make_csv(write_csv(rows, delimiter), delimiter=delimiter, decimal=mark))
    for row, column, cell in changes:
        rows[row][column : column + 1] = [] if cell is None else [cell]
    text = write_csv(rows, delimiter, line_end).removesuffix("" if has_last_end else line_end)
    body = make_csv(text, delimiter=delimiter, decimal=mark)
    functions = [partial(fit, body), partial(bind, training, body), partial(encode_doubled, training, body)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(number_columns, "_BLOCK_BYTES", 150)
        patch.setattr(number_columns, "_MIN_MIXED_BYTES", 0)
        actual = list(map(describe_result, functions))
        patch.setattr(table, "split_number_columns", lambda *_: None)
        assert actual == list(map(describe_result, functions))


def test_text_and_missing_cells_are_split_from_numbers(monkeypatch):
    monkeypatch.setattr(number_columns, "_MIN_MIXED_BYTES", 0)
    head = read_head(b'a,b,c,d\r\n1.5,"x,""[y]",,p\r\n-0,,2,\r\n', CsvOptions(), None, (), LIMITS)
    split = number_columns.split_number_columns(head, (2, 0), ".")
    assert repr(split.matrix.tolist()) == "[[nan, 1.5], [2.0, 0.0]]"
    assert split.others == b',"x,""[y]",p\n,,\n'


@pytest.mark.parametrize("totals", [None, "drop"])
def test_total_row_is_found_in_split_columns(monkeypatch, totals):
    body = make_csv("name,a,b\np,1.5,2.25\nq,3.5,4.5\nr,7.25,1.5\nTotal,12.25,8.25\n", totals=totals)
    functions = [partial(fit, body), partial(encode_doubled, fit("a,b\n1,2\n3,5\n"), body)]
    expected = list(map(describe_result, functions))
    monkeypatch.setattr(number_columns, "_MIN_MIXED_BYTES", 0)
    assert list(map(describe_result, functions)) == expected
    assert expected[0][0] == ((3, 2) if totals else "totals_row")


@pytest.mark.parametrize(("delimiter", "mark"), DIALECTS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_any_float64_is_read_exactly(delimiter, mark, line_end):
    bits = np.random.default_rng(0).integers(0, 2**64, (9000, 3), np.uint64).view(np.float64)
    expected = bits[np.isfinite(bits).all(axis=1)]
    rows = [[repr(cell).replace(".", mark) for cell in row] for row in expected.tolist()]
    head = read_head(write_csv(rows, delimiter, line_end).encode(), CsvOptions(delimiter), None, (), LIMITS)
    assert number_columns.split_number_columns(head, (0, 1, 2), mark).matrix.tobytes() == expected.tobytes()


def test_roles_and_na_values_apply_to_number_rows():
    body = "t,a,b\n0.5,1.5,-9.0\n1.5,2.5,3.5\n"
    training = fit(body, NaValues(("-9",)), target="t")
    np.testing.assert_array_equal(training.matrix, [[1.5, np.nan], [2.5, 3.5]])
    assert training.others["t"].to_pylist() == [0.5, 1.5]
    np.testing.assert_array_equal(bind(training, make_csv("b,a\n-9,1\n2,3\n")).matrix, [[1, np.nan], [3, 2]])
