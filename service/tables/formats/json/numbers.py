"""Write an array of float64 as JSON."""

import numpy as np
import ssrjson

from service.arrays import FloatArray

ssrjson.setup_numpy_types(np)


def write_numbers(values: FloatArray) -> bytes:
    """Return the shortest text that reads back to the same bits, with null for NaN. `values` has no infinity.

    ssrJSON takes 60% of orjson's time, and this is the largest part of a transform.
    """
    text = ssrjson.dumps_to_bytes(np.ascontiguousarray(values))
    return text.replace(b"NaN", b"null") if b"N" in text else text
