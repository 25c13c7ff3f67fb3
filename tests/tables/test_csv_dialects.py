"""A CSV as people save it is the same table as the clean file."""

import random
import unicodedata

import numpy as np
import pytest

from service.cells import to_python
from service.input_schema import Dialect, NaValues
from service.tables import Format, Upload
from tests.tables.uploads import bind, encode_doubled, expect_error, fit, make_csv, to_lists

pytestmark = pytest.mark.usefixtures("csv_container")

CLEAN = "id,größe,years\nA1,45000.5,20\nA2,-52000.25,3\nÅ3,180000,12.5\n"
FORMS = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": 'id, "größe", "years"\n"A1", "45,000.5", 20\n "A2", -52000.25, 3\nÅ3, "180,000", "12.5" \n',
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "a line of spaces": CLEAN.replace("A2", "  \nA2"),
    "empty rows": CLEAN.replace("A2", ",,\n\nA2") + ",,,,\n",
    "empty columns": "".join(f",{format_line},,\n" for format_line in CLEAN.splitlines()),
    "uneven empty cells at the ends": CLEAN.replace("20\n", "20,,\n"),
    "a title": "Loans\n" + CLEAN,
    "a padded title": "Loans,,\n,,\n" + CLEAN,
    "a title with commas": "Loans, by size, 2026\n\n" + CLEAN,
    "a title in another delimiter": "Loans, 2026\nSource: a, b\n" + CLEAN.replace(",", ";"),
    "many notes": "\n" * 100 + "# a note, and more\n" * 100 + CLEAN,
    "details above": "Source:,Bank\nYear:,2026\n" + CLEAN,
    "German": "sep=;\nid;größe;years\nA1;45.000,5;20\nA2;-52.000,25;3\nÅ3;180.000;12,5\n",
    "French": "id;größe;years\nA1;45\u202f000,5;20\nA2;−52 000,25;3\nÅ3;180\u00a0000;12,5\n",
    "Swiss": "id;größe;years\nA1;45'000.5;20\nA2;-52’000.25;3\nÅ3;180'000;12.5\n",
    "Indian": 'id,größe,years\nA1,"45,000.5",20\nA2,-52000.25,3\nÅ3,"1,80,000",1.25E+1\n',
    "quoted decimal commas": 'id,größe,years\nA1,"45000,5",20\nA2,"-52000,25",3\nÅ3,180000,"12,5"\n',
    "UTF-16": make_csv(CLEAN.encode("utf-16"), charset="utf-16"),
    "Windows": make_csv(CLEAN.encode("cp1252"), charset="windows-1252"),
    "TSV": Upload(Format.TSV, CLEAN.replace(",", "\t").encode()),
    "skipped lines": make_csv("a,b,c\n1,2,3\n" + CLEAN + "\nSource: bank\nTotal,1,2\n\n", skip_rows=2, skip_footer=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_read_csv_variant_matches_clean_file(form):
    training = fit(FORMS[form])
    assert (training.schema.features, training.schema.id, training.schema.kept) == (("größe", "years"), "id", ())
    assert (
        to_lists(training) == to_lists(bind(fit(CLEAN), FORMS[form])) == [[45000.5, 20], [-52000.25, 3], [180000, 12.5]]
    )
    assert to_python(training.others["id"]) == ["A1", "A2", "Å3"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x\n\n1\n\n2\n\n", [[1], [None], [2]]),
        ("x\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("Masses\n\nx\n1\n2\n", [[1], [2]]),
        ("# Masses\nx\n1\n2\n", [[1], [2]]),
        ("a,b\nna,N/A\nNuLL,?\nnan,-nan\n1,2\n", [[None, None]] * 3 + [[1, 2]]),
        ("a,b\nTRUE,wahr\nFalse,FALSCH\n", [[1, 1], [0, 0]]),
        ("a,b\n1.250,3\n", [[1.25, 3]]),
        ("a;b\n1.250;0.5\n", [[1.25, 0.5]]),
        ("a;b\n1.250;0,5\n", [[1250, 0.5]]),
        ('a,b\n1.250,"0,5"\n', [[1250, 0.5]]),
        ("size, cm;mass\n1,5;3\n4,5;6\n", [[1.5, 3], [4.5, 6]]),
        ("region,2019,2020\nN,1,2\n", [[1, 2]]),
        ("Source:,SSB,\n,,\nregion,2019,2020\nN,1,2\n", [[1, 2]]),
        ("x,y,\n1,2,Alabama\n3,4,Alaska\n", [[1, 2], [3, 4]]),
        ("name,x\nA,1\nB,2\nC,3\n", [[1], [2], [3]]),
        (make_csv("a;b\n1,250;3\n", decimal="comma"), [[1.25, 3]]),
        (make_csv("a;b\n1,250;3\n", decimal="."), [[1250, 3]]),
        (make_csv("1,2\n3,4\n", header=False), [[1, 2], [3, 4]]),
        (make_csv("1,2\n3,4\n", header=True), [[3, 4]]),
        (make_csv("a b\n1 2\n", delimiter="space"), [[1, 2]]),
        (make_csv("n,x\nA,1\nB,2\nTotal,3\n", skip_footer=0), [[1], [2], [3]]),
    ],
)
def test_read_csv_parses_cells(body, expected):
    assert to_lists(fit(body)) == expected


def test_na_values_match_numbers_and_words_in_later_batches():
    na_values = NaValues(("-200", "Unknown"), {"B": ("0",)})
    training = fit("a;b\n-200,0;0\n0;unknown\n1,5;2\n", na_values)
    assert to_lists(training) == [[None, None], [0, None], [1.5, 2]]
    for later in ("a,b\n-2e2,0\n", [[-200, 0.0]], [["unknown", "0"]]):
        assert to_lists(bind(training, later)) == [[None, None]]


def test_decimal_mark_of_training_file_applies_with_same_delimiter():
    german = fit("mass;bill\n3.750;39,1\n")
    assert german.schema.dialect == Dialect(";", ",")
    assert to_lists(bind(german, "mass;bill\n3.750;40\n")) == [[3750, 40]]
    assert to_lists(bind(german, "mass;bill\n3.750;40.5\n")) == [[3.75, 40.5]]
    assert to_lists(bind(german, "mass,bill\n3.750,40\n")) == [[3.75, 40]]
    assert to_lists(bind(fit("mass;bill\n3.75;39\n"), "mass;bill\n3.750;40\n")) == [[3.75, 40]]
    assert to_lists(bind(fit("mass\n3,75\n"), "mass\n3,750\n")) == [[3.75]]


def test_decimal_mark_is_unset_by_whole_numbers():
    expect_error("ambiguous_decimal", bind, fit("a;b\n1;2\n"), "a;b\n1,250;2\n")


def test_decimal_mark_from_passed_column():
    assert to_lists(bind(fit([{"a": 1}]), "a;other\n3.750;0,5\n")) == [[3750]]


def test_read_csv_quoted_newlines_across_blocks():
    training = fit("x,note\n" + f'1.5,"a\n{"b" * 200}"\n' * 12_000)
    assert training.matrix.shape == (12_000, 1)
    assert training.others["note"].unique().to_pylist() == ["a\n" + "b" * 200]


def test_read_csv_cell_longer_than_block():
    assert to_lists(fit(f"x,note\n1,{'a' * 3_000_000}\n2,b\n")) == [[1], [2]]


def make_random_file(draw):
    """A table, and its text in a dialect drawn at random."""
    row_count, width = draw.choice((1, 2, 5, 70)), draw.randint(1, 5)
    delimiter, mark = draw.choice(",;\t|"), draw.choice(".,")
    group = draw.choice(("", "", " ", "\u00a0", "," if mark == "." else "."))
    pad, quote_all = draw.choice(("", "", " ")), draw.random() < 0.2

    def draw_number():
        size = draw.gauss(0, 1) * 10.0 ** draw.randint(-3, 8)
        return draw.choice((size, round(size, 3), round(size, 0), size * 1e200, np.nan)) + 0.0

    def format_number(value):
        if np.isnan(value):
            return draw.choice(("", "NA", "n/a", "null", "?"))
        return f"{value:_}".removesuffix(".0").translate({ord("_"): group, ord("."): mark})

    def format_line(texts):
        quoted = (
            '"' + text.replace('"', '""') + '"' if quote_all or set(text) & {delimiter, '"', "\n"} else text
            for text in texts
        )
        return (pad + delimiter + pad).join(quoted) + ending

    matrix = np.array([[draw_number() for _ in range(width)] for _ in range(row_count)])
    matrix[draw.randrange(row_count)] = 0.25  # Some cell shows the mark, and no column is empty.
    notes = [draw.choice(("a, b", "c;d", 'e "f"', "g\nh", "NA", "007x", "i|j", "ø")) for _ in range(row_count)]
    ending = delimiter * draw.choice((0, 0, 2)) + draw.choice(("\n", "\r\n", "\r"))
    text = draw.choice(("", "\ufeff")) + draw.choice(("", "", f"sep={delimiter}\n", "Report\n\n", "Table 1, final\n"))
    text += format_line(["id", *(f"f{n}" for n in range(width)), "note"])
    for row, (values, note) in enumerate(zip(matrix.tolist(), notes, strict=True)):
        text += format_line([f"{row:03}", *map(format_number, values), note]) + draw.choice(
            ("",) * 9 + ("\n", delimiter * 2 + "\n")
        )
    return text, matrix, notes


@pytest.mark.parametrize("seed", range(4))
def test_read_csv_random_dialects_give_same_bits(seed):
    draw = random.Random(seed)
    for _ in range(60):
        text, matrix, notes = make_random_file(draw)
        training = fit(text)
        assert training.matrix.tobytes() == bind(training, text).matrix.tobytes() == matrix.tobytes(), text
        assert to_python(training.others["note"]) == notes, text
        assert to_python(training.others["id"])[0] == "000"


@pytest.mark.parametrize(
    "body",
    [
        '"x" "note"\n"1" 1.5 "a b"\n"2" NA "say \\"hi\\""\n',
        '"x" "note"\r\n"1" 1,5 "a b"\r\n"2" NA "say ""hi"""\r\n',
        '"x","note"\n"1",1.5,"a b"\n"2",NA,"say \\"hi\\""\n',
        'x\tnote\n1\t1.5\ta b\n2\tNA\tsay "hi"\n',
    ],
)
def test_read_csv_write_table_row_names_are_id(body):
    training = fit(body)
    assert (training.schema.features, to_lists(training)) == (("x",), [[1.5], [None]])
    assert [to_python(training.others[name]) for name in (training.schema.id, "note")] == [
        ["1", "2"],
        ["a b", 'say "hi"'],
    ]
    assert to_lists(bind(training, make_csv(encode_doubled(training, body)))) == [[3], [None]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a b\n1   2\n3\t4 \n", [[1, 2], [3, 4]]),
        ("   a    b\r\n 1.0 \t22\r\n\r\n11.0    2\r\n", [[1, 22], [11, 2]]),
        (" a  b\n 1 22\n11  2\n", [[1, 22], [11, 2]]),
        ('a  b n\n1 2   "x  y"\n', [[1, 2]]),
        ("a b c\n1  3\n4 5 6\n", [[1, None, 3], [4, 5, 6]]),
        ("a b \n1  \n2 3 \n", [[1, None], [2, 3]]),
        ("Report 2024\n\na b c\n1  3\n4 5 6\n", [[1, None, 3], [4, 5, 6]]),
        ("Title\na b\n1 2\n", [[1, 2]]),
        ("      a b\nMazda 1 2\nFiat  3 4\n", [[1, 2], [3, 4]]),
        ("a b\nMazda 1 2\nVolvo 3 4\n", [[1, 2], [3, 4]]),
        ('"a"\n"1" 5\n"2" 7\n', [[5], [7]]),
    ],
)
def test_read_csv_space_delimiter_collapses_runs(body, expected):
    assert to_lists(fit(make_csv(body, delimiter="space"))) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('1\t"5 inch\n2\tb\n3\t7"\n', ['"5 inch', "b", '7"']),
        ('1\t"a\n2\t"b ""c"""\n3\t"d" e\n', ['"a', 'b "c"', '"d" e']),
        ('1\t"two\nlines"\n2\t"a\tb"\n3\tc\n', ["two\nlines", "a\tb", "c"]),
    ],
)
def test_read_tsv_quote_merges_no_rows(rows, expected):
    training = fit(Upload(Format.TSV, f"x\tnote\n{rows}".encode()))
    assert (to_lists(training), to_python(training.others["note"])) == ([[1], [2], [3]], expected)
    training = fit(make_csv(rows, delimiter="tab", header=False))
    assert (to_lists(training), to_python(training.others["x1"])) == ([[1], [2], [3]], expected)


@pytest.mark.parametrize("row", ["1.5;NA; a ", " -0.0 ;?;", "1e-320;.5;NA", "0.1234567890123456789;+7.;b"])
def test_read_csv_short_body_matches_long_body(row):
    training = fit("x,y,note\n1.5,2.5,a\n")
    short, long = (bind(training, "x;y;note\n" + f"{row}\n" * count) for count in (1, 100))
    assert to_lists(short) * 100 == to_lists(long)
    assert short.table.get_values(2) * 100 == long.table.get_values(2)
