import json

import numpy as np
import orjson
import pytest

from service.json_arrays import merge_arrays

VALUES = [None, True, -1.5e-9, 7, "", ",", "\\", '\\"', '"],[', "é", [], {}, [[1], {"]": "}\\"}], {"a": [",", None]}]


@pytest.mark.parametrize("count", [0, 1, 5, 200])
@pytest.mark.parametrize("array_count", [1, 4])
def test_merge_arrays_restores_order(count, array_count):
    random = np.random.default_rng(count)
    expected = [VALUES[index] for index in random.integers(len(VALUES), size=count)]
    sources = random.integers(array_count, size=count)
    arrays = [orjson.dumps([expected[i] for i in np.flatnonzero(sources == each)]) for each in range(array_count)]
    assert json.loads(merge_arrays(arrays, sources)) == expected
