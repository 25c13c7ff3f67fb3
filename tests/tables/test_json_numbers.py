"""Numbers are written as the standard library writes them."""

import json

import numpy as np
import pytest

from service.tables.formats.json.numbers import write_numbers

GENERATOR = np.random.default_rng(0)
SAMPLES = {
    "any bits": GENERATOR.integers(0, 2**64, 30_000, np.uint64).view(np.float64),
    "subnormal": GENERATOR.integers(0, 2**52, 3000, np.uint64).view(np.float64),
    "short": GENERATOR.normal(size=30_000).round(3) * 10.0 ** GENERATOR.integers(-25, 25, 30_000),
    "powers of two": 2.0 ** np.arange(-1074, 1023),
    "missing": np.array([np.nan, 1.0, -np.nan]),
    "empty": np.empty(0),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_write_numbers_matches_json_dumps(name):
    matrix = SAMPLES[name].reshape(3, -1 if len(SAMPLES[name]) else 0).T
    expected = json.dumps(matrix.tolist(), separators=(",", ":")).replace("NaN", "null")
    assert write_numbers(matrix).decode() == expected
