"""Memoization by keys from requests, such as column names. No reservation covers it, so its size is limited."""

import sys
from collections import Counter
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, cast

from service.limits import MIB

MAX_ENTRIES = 4096
# For all caches together. Past it the largest is emptied, which costs only time.
MAX_BYTES = 64 * MIB
# Allows for what a result that cannot be measured derives from each name.
_BYTES_PER_NAME = 100
_CONTAINERS = (tuple, list, frozenset, dict)

_sizes: dict[Any, int] = {}


def bounded_cache[F: Callable[..., Any]](function: F) -> F:
    """Memoize a function of positional arguments. Only a miss is measured, so a hit runs no Python code."""

    @lru_cache(MAX_ENTRIES)
    @wraps(function, updated=())
    def call_and_measure(*arguments: Any) -> Any:
        result = function(*arguments)
        byte_count = _estimate_bytes((arguments, result))
        if sum(_sizes.values()) + byte_count > MAX_BYTES:
            largest = max(_sizes, key=_sizes.__getitem__)
            largest.cache_clear()
            _sizes[largest] = 0
        _sizes[call_and_measure] += byte_count
        return result

    _sizes[call_and_measure] = 0
    return cast(F, call_and_measure)


def _estimate_bytes(container: Any) -> int:
    items = [*container, *container.values()] if isinstance(container, dict) else container
    item_types = Counter(map(type, items))
    byte_count = sum(map(sys.getsizeof, items)) + _BYTES_PER_NAME * item_types[str]
    if any(issubclass(item_type, _CONTAINERS) for item_type in item_types):
        byte_count += sum(_estimate_bytes(item) for item in items if isinstance(item, _CONTAINERS))
    return byte_count
