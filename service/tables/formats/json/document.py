"""Parse a JSON body within the limits, and split it into its table and its options."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import orjson

from service.cells import may_hold_long_integer, parse_exact_integer
from service.errors import ParseError, ValidationError
from service.limits import Limits
from service.messages import find_similar_names, format_value
from service.tables.table import count_byte

_MAX_SMALL_BYTES, _MAX_UNRESERVED_BYTES = 1 << 10, 1 << 15
_BRACES_TO_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}":'))
_STRING = re.compile(rb'"[^"]*"')
_NOT_FINITE = re.compile(r"-?(NaN|Infinity)")


def parse_json(body: bytes, limits: Limits) -> Any:
    body = bytes(body).removeprefix(codecs.BOM_UTF8)
    is_small = len(body) <= _MAX_SMALL_BYTES and body.count(b"[") + body.count(b"{") <= limits.nesting
    # In a small body this also counts the colons inside strings.
    max_key_count = body.count(b":") if is_small else _check_structure(body, limits)
    try:
        document = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise _build_syntax_error(error) from None
    key_count = _count_object_keys(document)
    if key_count != max_key_count and not (is_small and key_count == count_keys(body)):
        # orjson keeps the last of two equal keys, so a different count needs a parser that reports every pair.
        json.loads(body, object_pairs_hook=_check_unique_keys, parse_float=len, parse_int=len)
    return _parse_with_exact_integers(body) if may_hold_long_integer(body) else document


def split_envelope(document: Any, option_names: Collection[str]) -> tuple[Any | None, dict[str, Any]]:
    """Return the table, or None if there is none, and all other keys."""
    if not isinstance(document, dict):
        if isinstance(document, Sequence) and not isinstance(document, str):
            return document, {}
        raise build_table_error(f"The body is the single value {format_value(orjson.dumps(document).decode())}.")
    options = dict(document)
    rows, data, columns = options.pop("rows", None), options.pop("data", None), options.pop("columns", None)
    if rows is not None and data is not None:
        raise build_table_error("The body has both `rows` and `data`.")
    if (
        type(rows) is dict
        or type(data) is dict
        or (rows is data is None and _is_column_oriented(options, option_names))
    ):
        raise build_table_error(
            "The table must be a list of rows; got column-oriented JSON, an object with one key for each column, as "
            "pandas' `to_json()` writes by default."
        )
    if data is not None:
        return {"columns": columns, "index": options.pop("index", None), "data": data}, options
    if rows is not None:
        return {"columns": columns, "rows": rows}, options
    if columns:
        raise build_table_error("The body has `columns` but no `rows`.")
    return None, options


def build_table_error(cause: str, row: int | None = None) -> ValidationError:
    return ValidationError(
        "bad_table",
        f'{cause} Send {{"rows": [{{"x": 1}}]}}, {{"columns": ["x"], "rows": [[1]]}} or a bare list of rows; from '
        'pandas, `to_json(orient="records")` or `to_json(orient="split")`.',
        row=row,
    )


def _check_structure(body: bytes, limits: Limits) -> int:
    """Check the nesting and reserve the memory for parsing. Return the number of keys."""
    structure = _extract_structure(body)
    container_count, key_count = count_byte(structure, b"["), count_byte(structure, b":")
    if container_count > limits.nesting:
        limits.check("nesting", _count_depth(structure, limits.nesting), "or more levels of nesting in the JSON")
    if len(body) > _MAX_UNRESERVED_BYTES:
        # The parser's tree, and Python's containers, keys and values.
        limits.reserve_memory(len(body) + 100 * container_count + 50 * key_count + 40 * count_byte(body, b","))
    return key_count


def _parse_with_exact_integers(body: bytes) -> Any:
    """Keep every digit of an integer past 64 bits: as a JSON fragment in a table, and as text in an option."""

    def parse_option_integer(digits: str) -> int | str:
        return number if isinstance(number := parse_exact_integer(digits), int) else digits

    exact = json.loads(body, parse_int=parse_exact_integer)
    if type(exact) is not dict:
        return exact
    return json.loads(body, parse_int=parse_option_integer) | {
        key: exact[key] for key in exact.keys() & {"rows", "data", "index"}
    }


def _is_column_oriented(document: dict[str, Any], option_names: Collection[str]) -> bool:
    """Detect keys that are not options and that all hold arrays, or objects of cells."""
    unknown = [key for key in document if key not in option_names]
    if not unknown or (len(unknown) == 1 and find_similar_names(unknown[0], option_names, cutoff=0.75)):
        return False
    return all(isinstance(document[key], dict | list) for key in unknown)


def count_keys(body: bytes) -> int:
    return _extract_structure(body).count(b":")


def _extract_structure(body: bytes) -> bytes:
    """Return the brackets and colons that are outside strings, with braces as square brackets."""
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(_BRACES_TO_BRACKETS, _NOT_STRUCTURE)
    bare = marks.translate(None, b'"')
    if len(marks) - len(bare) == 2 * marks.count(b'""'):
        return bare
    return _STRING.sub(b"", marks.replace(b'""', b""))


def _count_depth(structure: bytes, max_depth: int) -> int:
    """Count the nesting levels, up to `max_depth` + 1, by removing the innermost pairs in each pass."""
    brackets, depth = structure.translate(None, b":"), 0
    if b"[" * (max_depth + 1) in brackets:
        return max_depth + 1
    while depth <= max_depth and b"[]" in brackets:
        brackets, depth = brackets.replace(b"[]", b""), depth + 1
    return depth


def _count_object_keys(value: Any) -> int:
    """Count the keys of objects and of object rows, without visiting the cells."""
    if type(value) is dict:
        count = len(value)
        for each in value.values():
            count += _count_object_keys(each)
        return count
    if (
        type(value) is list
        and value
        and type(value[0]) is dict
        and (len(value) == 1 or len(set(map(type, value))) == 1)
    ):
        return sum(map(len, value))
    return 0


def _check_unique_keys(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValidationError("duplicate_key", f"A JSON object has the key {format_value(key)} twice.")


def _build_syntax_error(error: orjson.JSONDecodeError) -> ValidationError | ParseError:
    where = f"line {error.lineno}, character {error.colno}"
    if "infinity" in error.msg:
        return ValidationError(
            "infinite_value", f"The number at {where} is too large for float64. Send a finite one, or null."
        )
    if constant := _NOT_FINITE.search(error.doc, max(error.pos - 1, 0), error.pos + 9):
        remedy = f"JSON has no {constant[0]}: send null for a missing cell."
    elif error.lineno > 1 and error.colno == 1 and "after document" in error.msg:
        remedy = "If this is JSON Lines, send the Content-Type application/x-ndjson."
    else:
        remedy = "Send one JSON document in UTF-8, or the Content-Type of what this is."
    return ParseError("bad_json", f"The body is not JSON: {error.msg}, at {where}. {remedy}")
