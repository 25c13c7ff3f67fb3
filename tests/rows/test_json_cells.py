import json
from datetime import date

import numpy as np
import orjson
import pyarrow as pa
import pytest

from service.cells import from_python, to_python
from service.rows.json_cells import make_cell_writer

TEXTS = ["", "plain", "é😀\u2028", 'a"b\\', "null", "".join(map(chr, range(256))), "long " * 200]
COLUMNS = {
    "string": pa.array(TEXTS),
    "empty strings": pa.array(["", ""]),
    "large string": pa.array(TEXTS, pa.large_string()),
    "dictionary": pa.DictionaryArray.from_arrays(pa.array([6, 0, 3, 3, 7], pa.int8()), [*TEXTS, None]),
    "dictionary of integers": pa.array([5, 7, 5]).dictionary_encode(),
    "int8": pa.array([-128, 0, 127], pa.int8()),
    "int64": pa.array([-(2**63), 2**63 - 1]),
    "uint64": pa.array([0, 2**64 - 1], pa.uint64()),
    "float32": pa.array([0.1, 2], pa.float32()),
    "float64": pa.array([0.1, -0.0, 1.0, 1e16, 1e-7, 5e-324, np.nan, np.inf]),
    "boolean": pa.array([True, False, True]),
    "date": pa.array([date(2024, 2, 29)]),
    "mixed": from_python([1, "1", {"a": [1, "]"]}, 2.5]),
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("null_fraction", [0, 0.3, 1])
def test_cell_writer_equals_to_python(name, null_fraction):
    random = np.random.default_rng(0)
    indices = pa.array(random.integers(len(COLUMNS[name]), size=50), mask=random.random(50) < null_fraction)
    # A slice starts inside a byte of the validity bitmap.
    cells = COLUMNS[name].take(indices)[11:]
    write_cells, values = make_cell_writer(cells), to_python(cells)
    for count, dtype in (0, np.int64), (1, np.int32), (200, np.int64):
        positions = random.integers(len(cells), size=count, dtype=dtype)
        expected = [values[position] for position in positions]
        assert json.loads(write_cells(positions)) == expected
        assert write_cells(positions) == orjson.dumps(expected)
