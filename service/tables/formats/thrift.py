"""Locate fields in Thrift's compact protocol, from compiled code. Damaged data raises `ValueError`."""

import numpy as np

from service.arrays import IntArray
from service.jit import inline_jit

_BYTE, _I16, I32, I64, _DOUBLE, _BINARY, LIST, _SET, STRUCT = 3, 4, 5, 6, 7, 8, 9, 10, 12
FIELD_COUNT, MAX_DEPTH = 16, 64
_MAX_FIELD_NUMBER = 2**15 - 1
# Larger integers saturate, so that a sum of them cannot overflow.
_MAX_VARINT_BITS = 42
_IN_STRUCT = -1


@inline_jit
def index_struct(data: np.ndarray, position: int, fields: IntArray, stack: IntArray) -> int:
    """Set `fields[n]` to the position and the type of field n, or to 0. Return the position after the struct."""
    for number in range(len(fields)):
        fields[number] = 0
    number = 0
    while True:
        type_id, number, position = _read_field_header(data, position, number)
        if not type_id:
            return position
        if not 0 <= number <= _MAX_FIELD_NUMBER or (number < len(fields) and fields[number]):
            # Another reader could take a different value for it.
            raise ValueError("A Thrift field is repeated or has an invalid number")
        if number < len(fields):
            fields[number] = position << 4 | type_id
        if type_id >= _BYTE:
            position = _skip_value(data, position, type_id, stack)


@inline_jit
def has_field(fields: IntArray, number: int, type_id: int) -> bool:
    return fields[number] & 15 == type_id


@inline_jit
def find_field(fields: IntArray, number: int, type_id: int) -> int:
    if not has_field(fields, number, type_id):
        raise ValueError("A required Thrift field is absent")
    return fields[number] >> 4


@inline_jit
def read_integer(data: np.ndarray, fields: IntArray, number: int, type_id: int) -> int:
    return _read_zigzag(data, find_field(fields, number, type_id))[0]


@inline_jit
def read_list_header(data: np.ndarray, position: int) -> tuple[int, int]:
    """Return the item count and the position of the first item."""
    count = _read_byte(data, position) >> 4
    return _read_varint(data, position + 1) if count == 15 else (count, position + 1)


@inline_jit
def _skip_value(data: np.ndarray, position: int, type_id: int, stack: IntArray) -> int:
    """`stack` has an entry for each open container: `_IN_STRUCT`, or a list's remaining count and its item type."""
    depth = 0
    while True:
        if type_id in (STRUCT, LIST, _SET):
            if depth == len(stack):
                raise ValueError("The Thrift data is nested too deeply")
            stack[depth] = _IN_STRUCT
            if type_id != STRUCT:
                item_type = _read_byte(data, position) & 15
                count, position = read_list_header(data, position)
                stack[depth] = count << 4 | item_type
            depth += 1
        elif type_id in (_I16, I32, I64, _BINARY):
            value, position = _read_varint(data, position)
            position += value if type_id == _BINARY else 0
        elif 0 < type_id <= _DOUBLE:
            _read_byte(data, position)
            position += 8 if type_id == _DOUBLE else 1
        else:
            raise ValueError("A Thrift value has an unknown type")
        has_value = False
        while not has_value:
            if not depth:
                return position
            if stack[depth - 1] == _IN_STRUCT:
                type_id, _, position = _read_field_header(data, position, 0)
                # A boolean field has its value in its header.
                has_value, is_closed = type_id >= _BYTE, not type_id
            else:
                has_value, type_id = stack[depth - 1] > 15, stack[depth - 1] & 15
                stack[depth - 1], is_closed = stack[depth - 1] - 16, not has_value
            depth -= is_closed


@inline_jit
def _read_field_header(data: np.ndarray, position: int, previous_number: int) -> tuple[int, int, int]:
    """Return the type, which is 0 at the end of the struct, the field's number and the position of its value."""
    head = _read_byte(data, position)
    if head > 15 or not head:
        return head & 15, previous_number + (head >> 4), position + 1
    number, position = _read_zigzag(data, position + 1)
    return head, number, position


@inline_jit
def _read_zigzag(data: np.ndarray, position: int) -> tuple[int, int]:
    value, position = _read_varint(data, position)
    return (value >> 1) ^ -(value & 1), position


@inline_jit
def _read_varint(data: np.ndarray, position: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        byte, position = _read_byte(data, position), position + 1
        value |= (byte & 127) << shift if shift < _MAX_VARINT_BITS else (byte & 127 > 0) << _MAX_VARINT_BITS
        if byte < 128:
            return value, position
    raise ValueError("A Thrift integer is too long")


@inline_jit
def _read_byte(data: np.ndarray, position: int) -> int:
    if not 0 <= position < len(data):
        raise ValueError("The Thrift data runs past the end of the file")
    return np.int64(data[position])  # type: ignore[return-value]
