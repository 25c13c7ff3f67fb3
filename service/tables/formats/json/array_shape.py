"""Measure a JSON array of number arrays without parsing it. simdjson flattens one, and would hide a ragged row."""

import numpy as np
from numba import types

from service.jit import UINT8S, inline_jit, kernel
from service.json_arrays import CLOSE_ARRAY, COMMA, OPEN_ARRAY, QUOTE
from service.simd.intrinsics import count_bits, load_word, pack_flags, pop_lowest_bit
from service.simd.vector import WORD

_EXPONENT = ord("e")


def measure_number_rows(body: bytes, start: int) -> tuple[int, int, int]:
    """Return the end, row count and width of the array at `start`, or zeros unless it holds rows of one width.

    The result is meaningful only if `body[start:end]` is valid JSON. Its cells are then numbers, except that an empty
    row counts as one cell.
    """
    return _measure_rows.run(np.frombuffer(body.ljust(WORD), np.uint8), start)


@inline_jit
def _find_marks(text: np.ndarray, first: int) -> tuple[np.int64, np.int64]:
    """Return bitsets for the WORD bytes from `first`: the commas, and the brackets and what starts a non-number."""
    overlap = max(first + WORD - len(text), 0)
    word = load_word(text, (first - overlap,))
    marks = (word == OPEN_ARRAY) | (word == CLOSE_ARRAY) | (word == QUOTE) | (word > _EXPONENT)
    return np.int64(np.uint64(pack_flags(word == COMMA)) >> overlap), np.int64(np.uint64(pack_flags(marks)) >> overlap)


@kernel(UINT8S, types.int64, holds_gil=True)
def _measure_rows(text: np.ndarray, start: int) -> tuple[int, int, int]:
    row_count = width = comma_count = 0
    is_in_row = False
    for first in range(start + 1, len(text), WORD):
        commas, marks = _find_marks(text, first)
        while marks:
            lane, marks = pop_lowest_bit(marks)
            later_commas = commas & (-1 << lane)
            # The commas since the previous bracket.
            comma_count += count_bits(commas ^ later_commas)
            mark = text[first + lane]
            if is_in_row and mark == CLOSE_ARRAY and (not row_count or comma_count + 1 == width):
                row_count, width = row_count + 1, comma_count + 1
            elif not is_in_row and mark == CLOSE_ARRAY and not comma_count:
                return first + lane + 1, row_count, width
            elif is_in_row or mark != OPEN_ARRAY or comma_count != min(row_count, 1):
                return 0, 0, 0
            commas, comma_count, is_in_row = later_commas, 0, not is_in_row
        comma_count += count_bits(commas)
    return 0, 0, 0
