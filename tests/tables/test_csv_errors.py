"""The error for an ambiguous or invalid CSV has its line, its cell and the option that resolves it."""

import pytest

from service.tables import CsvOptions, Format, find_format
from tests.tables.uploads import bind, expect_error, fit, make_csv, to_lists

pytestmark = pytest.mark.usefixtures("csv_container")


@pytest.mark.parametrize(
    ("body", "code", "line", "mentions"),
    [
        ("a;b\n1,250;3\n2,500;4\n", "ambiguous_decimal", 2, ["1,250", "decimal"]),
        ("a;b\n1;3\n2.500;4\n", "ambiguous_decimal", 3, ["2.500", "decimal"]),
        ('a,b\n"1,250",3\n', "ambiguous_decimal", 2, ["1,250"]),
        ("a;b\n1.5;2.5\n2,5;4\n", "not_a_number", 3, ["2,5", "decimal"]),
        ("a,b;c\n1,2;3\n4,5;6\n", "ambiguous_delimiter", None, ["delimiter"]),
        ("6,148.5\n1,85.5\n", "ambiguous_header", 1, ["header"]),
        ("5.1,3.5,setosa\n4.9,3.0,virginica\n", "ambiguous_header", 1, ["header"]),
        ("a,b\n1,ø\n".encode("cp1252"), "wrong_charset", 2, ["charset"]),
        ("a,b\n1,2\n".encode("utf-16"), "wrong_charset", 1, ["utf-16"]),
        ("a,b\n1,2\n".encode("utf-16-le"), "bad_column_name", None, ["utf-16"]),
        ("n,a\nA,1.5\nB,2\nTotal,3.5\n", "totals_row", 4, ["skip_footer"]),
        ("n,a,b\nA,1,5\nB,2,6\nC,4,7\nNorway,7,18\n", "totals_row", 5, ["Norway"]),
        ("year,a\n2020,1\n2021,2\nTotal,3\n", "totals_row", 4, ["skip_footer"]),
        ("a,b\n1,2\n\n3\n4,5\n", "ragged_row", 4, []),
        ("a,b\n1,2\n3,4,5\n", "ragged_row", 3, []),
        ("a,b\nr1,1,2\nr2,3,4\n", "ragged_row", 2, []),
        ("a,b,\n1,2,\n3,4,5\n", "ragged_row", 3, []),
        ("a,b\n1,2\nSource: bank\n", "ragged_row", 3, ["skip_footer"]),
        ('x,note\n1,"a\n2,b\n', "unclosed_quote", 2, []),
        ('x,note\n1,"a\n2,"b\n3,c\n', "unclosed_quote", 2, []),
        ('x,note\n1,a\n2,"cut sho', "unclosed_quote", 3, []),
        (
            'a,b,c\n"$45,000",12%,1\n$3,4%,2\n',
            "not_a_number",
            2,
            ["'a'", "$45,000", "'b'", "12%", "keep", "drop", "na_values"],
        ),
        ("a,b\n1,(2.5)\n2,70 kg\n", "not_a_number", 2, ["(2.5)"]),
        ("a,b\n1,#DIV/0!\n2,#N/A\n3,4\n", "not_a_number", 2, ["#DIV/0!"]),
        ("a,b\n\nA,oops\nB,3\n", "not_a_number", 3, ["oops"]),
        ('Title\n\nn,a\n"x\ny",1\n\nz,0x1F\n', "not_a_number", 7, ["0x1F"]),
        ("a\n1\n\n\n1_0\n2\n", "not_a_number", 5, ["1_0"]),
        ("a,b\n1,2\n-Infinity,3\n", "infinite_value", 3, ["-Infinity"]),
        ("a,b\n1,1e999\n", "infinite_value", 2, ["1e999"]),
        ("a, a\n1,2\n", "duplicate_column", None, ["'a'"]),
        ("a,,b\n1,7,2\n", "bad_column_name", 1, ["Column 2"]),
        ("a,b\n", "no_rows", None, []),
        (" \n\n", "no_rows", None, []),
    ],
)
def test_read_csv_error_has_line_and_cause(body, code, line, mentions):
    error = expect_error(code, fit, body)
    assert error.line == line
    assert all(mention in error.detail for mention in mentions), error.detail


@pytest.mark.parametrize(("cell", "code"), [("$5", "not_a_number"), ("inf", "infinite_value"), ("1,2", "ragged_row")])
def test_read_csv_invalid_cell_after_sample(cell, code):
    rows, training = "1.5,2.25\n" * 120_000, fit("a,b\n1,2\n")
    assert expect_error(code, fit, f"a,b\n1,{cell}\n{rows}").line == 2
    assert expect_error(code, fit, f"a,b\n{rows}1,{cell}\n").line == 120_002
    assert expect_error(code, bind, training, f"a,b\n{rows}1,{cell}\n").line == 120_002


def test_decimal_mark_from_last_row():
    assert to_lists(fit("a,b\n" + "1.250,2\n" * 2000 + '1,"2,5"\n'))[0] == [1250, 2]


def test_read_csv_text_with_digits_is_kept():
    training = fit("x,code,day,seat,time,mostly\n1,A-17,31.01.2024,12A,12:30,3\n2,B2,2024-01-31,3B,1:05,a\n3,C,,,,b\n")
    assert training.schema.features == ("x",)


def test_get_line_number_skips_titles_and_quoted_newlines():
    read = bind(fit("x,note\n1,a\n"), 'Title\r\n\r\nx,note\r\n1,"a\r\nb"\r\n,\r\n2,c\r\n')
    assert [read.table.get_line_number(row) for row in (0, 1)] == [4, 7]


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": "ab"},
        {"delimiter": '"'},
        {"decimal": ";"},
        {"charset": "zlib"},
        {"charset": "?"},
        {"skip_rows": -1},
    ],
    ids=str,
)
def test_csv_options_reject_invalid_value(options):
    assert next(iter(options)) in expect_error("bad_csv_option", CsvOptions, **options).detail


def test_csv_options_skipping_all_lines_gives_no_rows():
    for option in ("skip_rows", "skip_footer"):
        expect_error("no_rows", fit, make_csv("a\n1\n", **{option: 10**30}))


def test_find_format_ignores_case():
    assert list(map(find_format, ["A.CSV", "a.b.Parquet", "a.xlsx", "csv"])) == [
        Format.CSV,
        Format.PARQUET,
        None,
        None,
    ]
