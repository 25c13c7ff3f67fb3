import json

import numpy as np
import orjson
import pytest

from service.tables.formats.json.objects import ObjectWriter, write_number_objects


@pytest.mark.parametrize("keys", [["x"], ["a,b", 'é"\\', "", "},{"]])
@pytest.mark.parametrize("row_count", [1, 50])
def test_write_number_objects_round_trips(keys, row_count):
    cells = np.random.default_rng(0).choice(
        [0.0, 0.1, -1 / 3, 5e-324, -1.7976931348623157e308, None], (row_count, len(keys))
    )
    text = write_number_objects(cells.astype(np.float64), keys)
    assert json.loads(b"[%b]" % text) == [dict(zip(keys, row, strict=True)) for row in cells]


def generate_value(random, depth=0):
    """Return a JSON value whose strings are full of JSON's own punctuation."""
    text = "".join(random.choice(list('"\\,[]{}:\n aé😀'), random.integers(5)))
    match random.integers(7 if depth < 2 else 5):
        case 5:
            return [generate_value(random, depth + 1) for _ in range(random.integers(3))]
        case 6:
            return {text + str(index): generate_value(random, depth + 1) for index in range(random.integers(3))}
        case kind:
            return [None, text, random.normal() * 1e20, int(random.integers(-99, 99)), bool(random.integers(2))][kind]


@pytest.mark.parametrize("seed", range(30))
def test_write_lists_equals_json_module(seed):
    random = np.random.default_rng(seed)
    counts = random.integers(4, size=seed % 6).tolist()
    rows = [[generate_value(random) for _ in range(5)] for _ in range(sum(counts))]
    writer = ObjectWriter(("a\0", ('"', ("x", "y", "\\")), "z"), (1, 2, 1, 1))
    parts = slice(0, 1), slice(1, 3), slice(3, 4), slice(4, 5)
    arrays = [orjson.dumps([value for row in rows for value in row[part]]) for part in parts]
    objects = iter({"a\0": a, '"': {"x": x, "y": y, "\\": w}, "z": z} for a, x, y, w, z in rows)
    expected = [[next(objects) for _ in range(count)] for count in counts]
    texts = list(map(bytes, writer.write_lists(arrays, counts)))
    assert list(map(json.loads, texts)) == expected
    assert texts == list(map(orjson.dumps, expected))


def test_object_writer_rejects_wrong_widths():
    with pytest.raises(ValueError, match="add up to 3"):
        ObjectWriter(("a", "b"), (3,))
