"""Store ids, labels, categories and kept values, return them as they were sent, and compare them."""

import base64
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc

# The spellings of a missing cell, in lower case.
MISSING_WORDS = ("", "null", "na", "n/a", "nan", "?")

_ARROW_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
# No leading zero and no plus sign: `007` and `+4722` are codes, not numbers.
_NUMBER_PATTERN = r"-?(?:(?:0|[1-9][0-9]{0,399})(?:\.[0-9]{0,400})?|\.[0-9]{1,400})(?:[eE][+-]?[0-9]{1,3})?"
_NUMBER = re.compile(_NUMBER_PATTERN)
_INTEGER_PATTERN = "0|-?[1-9][0-9]*"
_INTEGER = re.compile(_INTEGER_PATTERN)
_OWN_KEY_PATTERN = f"{_INTEGER_PATTERN}|[A-Za-z][!-~]*[0-9]"
_MAY_NEED_REWRITING = rf"^(?:{_NUMBER_PATTERN}|(?i:true|false))$|[^ -~]|^ | $|^$"
_DIGITS_AS_ZEROS = bytes(
    ord("0" if chr(code) in "-0123456789" else "." if chr(code) == "." else " ") for code in range(256)
)


def from_python(values: Sequence[Any]) -> pa.Array:
    """Convert JSON values to an array without loss. A mixed or nested column holds each value's JSON text."""
    value_types = set(map(type, values)) - {type(None)}
    if not value_types:
        return pa.nulls(len(values), pa.string())
    if len(value_types) == 1 and (arrow_type := _ARROW_TYPES.get(value_types.pop())):
        try:
            return pa.array(values, arrow_type)
        except OverflowError:
            pass
    return pa.array([None if value is None else orjson.dumps(value) for value in values], pa.json_())


def to_python(array: pa.Array) -> list[Any]:
    """Convert to values that orjson can write. Dates and bytes become text, and NaN becomes None."""
    data_type = array.type
    if is_text(data_type) or pa.types.is_integer(data_type) or pa.types.is_boolean(data_type):
        return array.to_pylist()
    if pa.types.is_dictionary(data_type):
        return to_python(array.dictionary_decode())
    if isinstance(data_type, pa.JsonType):
        return [_parse_json_cell(text) for text in array.to_pylist()]
    if pa.types.is_float32(data_type):
        # Convert through the shortest text, so that 0.1 does not become 0.10000000149011612.
        array = array.cast(pa.string()).cast(pa.float64())
    try:
        return [_to_json_value(value) for value in array.to_pylist()]
    except ValueError, OverflowError, KeyError, OSError, pa.ArrowException:
        # Python has no such date, time zone or struct, but Arrow can still print it.
        return [
            array.slice(row, 1).to_string(skip_new_lines=True)[1:-1] if array[row].is_valid else None
            for row in range(len(array))
        ]


def to_typed_array(array: pa.Array) -> pa.Array:
    """Convert a column of JSON text that mixes 2 and 2.5 to float64, as a reader of Arrow expects."""
    if isinstance(array.type, pa.JsonType):
        values = to_python(array)
        if all(each is None or type(each) is float or (type(each) is int and abs(each) <= 2**53) for each in values):
            return pa.array(values, pa.float64())
    return array


def to_comparison_key(value: Any) -> str | None:
    """Return text that is equal for equivalent values (1, 1.0 and "1"; true and "True"), or None for a missing one."""
    if isinstance(value, str):
        return _compute_text_key(value)
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return _compute_text_key(repr(value))
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def to_comparison_keys(array: pa.Array) -> pa.Array:
    """Return the `to_comparison_key` of each value, as large_string."""
    data_type = array.type
    if pa.types.is_integer(data_type) or pa.types.is_boolean(data_type):
        return array.cast(pa.large_string())
    if is_text(data_type):
        return _compute_text_keys(array.cast(pa.large_string()))
    if pa.types.is_dictionary(data_type):
        return to_comparison_keys(array.dictionary).take(array.indices)
    if isinstance(data_type, pa.JsonType):
        encoded = array.storage.dictionary_encode()
        return _compute_each_key(pa.ExtensionArray.from_storage(data_type, encoded.dictionary)).take(encoded.indices)
    if pa.types.is_float64(data_type):
        whole = pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), 2.0**53))
        return to_comparison_keys(array.cast(pa.int64())) if pc.all(whole).as_py() else _compute_distinct_keys(array)
    return _compute_each_key(array)


def encode_dictionary(array: pa.Array) -> pa.DictionaryArray:
    """Dictionary-encode any array. Values of mixed or nested types are replaced by their comparison keys."""
    is_hashable = not (isinstance(array.type, pa.BaseExtensionType) or array.type.num_fields or array.type == pa.null())
    return (array if is_hashable else to_comparison_keys(array)).dictionary_encode()


def parse_exact_integer(digits: str) -> int | orjson.Fragment:
    """Parse an integer. One past 64 bits becomes a JSON fragment, since orjson has no other exact form for it."""
    return int(digits) if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64 else orjson.Fragment(digits)


def may_hold_long_integer(text: bytes | bytearray) -> bool:
    """Return whether JSON text has 20 consecutive digits, counting a minus sign, that do not follow a point."""
    return b" " + b"0" * 20 in (b" " + text).translate(_DIGITS_AS_ZEROS)


def is_text(data_type: pa.DataType) -> bool:
    return pa.types.is_string(data_type) or pa.types.is_large_string(data_type)


def _compute_text_keys(texts: pa.Array) -> pa.Array:
    # Most ids are digits or a code such as A17, and so are their own keys.
    if pc.all(pc.ascii_is_decimal(texts), min_count=0).as_py():
        return texts
    is_irregular = pc.invert(pc.match_substring_regex(texts, f"^(?:{_OWN_KEY_PATTERN})$")).fill_null(False)
    if is_irregular.true_count:
        is_irregular = pc.and_kleene(is_irregular, pc.match_substring_regex(texts, _MAY_NEED_REWRITING))
    if not is_irregular.true_count:
        return texts
    return pc.replace_with_mask(texts, is_irregular, _compute_distinct_keys(texts.filter(is_irregular)))


def _compute_distinct_keys(array: pa.Array) -> pa.Array:
    encoded = array.dictionary_encode()
    return _compute_each_key(encoded.dictionary).take(encoded.indices)


def _compute_each_key(array: pa.Array) -> pa.Array:
    return pa.array([to_comparison_key(value) for value in to_python(array)], pa.large_string())


def _compute_text_key(text: str) -> str | None:
    text = text.strip()
    if _INTEGER.fullmatch(text):
        return text
    if _NUMBER.fullmatch(text):
        digits = format(Decimal(text), "f")
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    if text.lower() in ("true", "false"):
        return text.lower()
    return unicodedata.normalize("NFC", text) or None


def _parse_json_cell(text: str | None) -> Any:
    try:
        value = None if text is None else orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
    return json.loads(text, parse_int=parse_exact_integer) if text and may_hold_long_integer(text.encode()) else value


def _to_json_value(value: Any) -> Any:
    match value:
        case None | bool() | str():
            return value
        case int():
            return value if -(2**63) <= value < 2**64 else str(value)
        case float():
            return value if math.isfinite(value) else None
        case Decimal() if value == value.to_integral_value():
            return _to_json_value(int(value))
        case Decimal():
            return float(value) if Decimal(repr(float(value))) == value else str(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return f"PT{value.total_seconds()}S"
        case bytes():
            return base64.b64encode(value).decode()
        case dict():
            return {str(key): _to_json_value(item) for key, item in value.items()}
        case list() | tuple():
            return [_to_json_value(item) for item in value]
    return str(value)
