"""Read JSON Lines as a list of rows."""

import codecs
import io
import re
from typing import Any

import msgspec
import orjson

from service.errors import ParseError, ValidationError
from service.limits import Limits
from service.tables.formats.json.table import JsonTable
from service.tables.formats.json.uniform_rows import NumberRows, ObjectRows, parse_json_table
from service.tables.table import count_byte
from service.tables.upload import Format

_find_continuation_line = re.compile(rb"\n[^{\[]").search
_skip_value = msgspec.json.Decoder(msgspec.Raw).decode


class JsonLinesTable(JsonTable):
    format = Format.JSON_LINES
    envelope_key = "rows"

    def __init__(self, content: Any, limits: Limits) -> None:
        limits.check("json_bytes", len(content), "bytes of JSON Lines")
        text = bytes(content).removeprefix(codecs.BOM_UTF8).rstrip()
        limits.check("cells", line_count := count_byte(text, b"\n") + 1, "or more cells in the table")
        self._line_numbers: range | list[int] = range(1, line_count + 1)
        rows = _try_parse(text, line_count, limits)
        if rows is None:
            lines = {number: line for number, line in enumerate(text.split(b"\n"), 1) if line.strip()}
            self._line_numbers = list(lines)
            if (rows := _try_parse(b"\n".join(lines.values()), len(lines), limits)) is None:
                raise _build_line_error(lines)
        super().__init__(rows, limits)

    def find_line_number(self, sent_row: int) -> int | None:
        return self._line_numbers[sent_row] if sent_row < len(self._line_numbers) else None


def _try_parse(text: bytes, line_count: int, limits: Limits) -> Any:
    """Parse all lines as one array. Return None unless each line is one of its items."""
    try:
        # The line break stays, since a string cannot contain one.
        rows = parse_json_table(b"[%b]" % text.replace(b"\n", b",\n"), limits)
    except ParseError:
        return None
    except ValidationError as error:
        # Its message would give a position in the joined text.
        if error.code == "infinite_value":
            return None
        raise
    return rows if len(rows) == line_count and (line_count == 1 or not _has_split_row(text, rows)) else None


def _has_split_row(text: bytes, rows: Any) -> bool:
    """Detect a row on several lines. The row count misses it if another line has several rows."""
    # Within a row, a bracket or a brace follows a comma only in an array that has a nested value.
    is_flat = type(rows) in (NumberRows, ObjectRows) or b"[" not in text
    if is_flat and not _find_continuation_line(text):
        return False
    try:
        for line in io.BytesIO(text):
            _skip_value(line)
    except msgspec.DecodeError:
        return True
    return False


def _build_line_error(lines: dict[int, bytes]) -> ParseError | ValidationError:
    cause, line_number = "", None
    for number, line in lines.items():
        try:
            orjson.loads(line)
        except orjson.JSONDecodeError as error:
            if "infinity" in error.msg:
                detail = f"The number at character {error.colno} is too large for float64. Send a finite one, or null."
                return ValidationError("infinite_value", detail, line=number)
            cause, line_number = f": {error.msg}, at character {error.colno}", number
            break
    return ParseError(
        "bad_json",
        f"Each line must be one JSON object or array, with null for a missing cell{cause}.",
        line=line_number,
    )
