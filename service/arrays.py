"""Names for the array types. In a float array, NaN is a missing cell."""

from mmap import mmap

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.integer]
BoolArray = NDArray[np.bool_]
# A large upload is mapped from its spool file. A slice of either is `bytes`.
ByteBuffer = bytes | mmap
