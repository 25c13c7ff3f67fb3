"""Compiles numeric loops with numba: once, for one signature each, and cached on disk."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np
from llvmlite import binding
from numba import config, njit, types
from numba.core.codegen import get_host_cpu_features

from service.arrays import FloatArray

# Most loops here are short, so unrolling them by a count unknown at compile time costs more than it saves.
binding.set_option("", "-unroll-runtime=false")

# For functions that only compiled code calls. They cannot allocate, and so do no reference counting.
inline_jit = njit(_nrt=False, forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)

_kernels: list[Kernel] = []


def array_type(element: types.Type, dimensions: int = 1) -> types.Array:
    return types.Array(element, dimensions, "C")


VECTOR, MATRIX, CUBE = (array_type(types.float64, dimensions) for dimensions in (1, 2, 3))
STRIDED_MATRIX = types.Array(types.float64, 2, "A", readonly=True)
INT32S, INT64S, FLAGS = array_type(types.int32), array_type(types.int64), array_type(types.boolean)
INT64_MATRIX = array_type(types.int64, 2)
UINT8S, BYTES = array_type(types.uint8), types.Bytes(types.uint8, 1, "C", readonly=True)
# `bytearray` and `array("q")`, which are several times cheaper to create than numpy's arrays.
BYTEARRAY, INT64_BUFFER = types.ByteArray(types.uint8, 1, "C"), types.PyArray(types.int64, 1, "C")


class Kernel:
    """A compiled function that Python calls through `run`.

    `run` skips numba's dispatch, so no argument can cause another compilation, but none is checked either: the caller
    must pass arrays of exactly the declared type and layout.
    """

    def __init__(self, function: Callable[..., Any], arguments: tuple[types.Type, ...], **options: bool) -> None:
        self._function, self._name, self._arguments = function, function.__qualname__, arguments
        self._options = options | {"error_model": "numpy", "no_cfunc_wrapper": True}

    @cached_property
    def run(self) -> Callable[..., Any]:
        # numba names its cache files after the function, and would miss a change to a function in another file.
        self._function.__qualname__ = f"{self._name}_{self.compute_digest()}"
        self._dispatcher = njit(self._function, **self._options)
        with suppress(RuntimeError):  # No directory is writable: compile at every start.
            self._dispatcher.enable_caching()
        return self._dispatcher.compile(self._arguments)

    def compute_digest(self) -> str:
        """Hash the files of the functions that the kernel inlines, the constants they read, and its tuples' fields."""
        parts, visited, pending = {_hash_file(__file__), *_list_fields(self._arguments)}, set(), [self._function]
        while pending:
            function = pending.pop()
            visited.add(function)
            parts.add(_hash_file(function.__code__.co_filename))
            for name in function.__globals__.keys() & _list_names(function.__code__):
                value = function.__globals__[name]
                if isinstance(value, int | float | str | tuple):
                    parts.add(f"{function.__module__}.{name}={value}")
                elif inspect.isfunction(callee := inspect.unwrap(value)) and callee not in visited:
                    pending.append(callee)
        return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:12]


@cache
def _hash_file(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _list_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _list_names(constant)


def _list_fields(arguments: tuple[types.Type, ...]) -> Iterator[str]:
    for argument in arguments:
        if isinstance(argument, types.BaseNamedTuple):
            yield str(argument.fields)
            yield from _list_fields(argument.types)


def kernel(
    *arguments: types.Type, allocates: bool = False, holds_gil: bool = False, fastmath: bool = False
) -> Callable[[Callable[..., Any]], Kernel]:
    """Declare a `Kernel`. Set `holds_gil` if it usually runs for less time than reacquiring the GIL takes."""

    def register_kernel(function: Callable[..., Any]) -> Kernel:
        _kernels.append(Kernel(function, arguments, _nrt=allocates, nogil=not holds_gil, fastmath=fastmath))
        return _kernels[-1]

    return register_kernel


def get_cpu_features() -> set[str]:
    """Return the instruction set extensions that kernels are compiled for, which NUMBA_CPU_FEATURES may restrict."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


def as_rows(matrix: FloatArray, column_count: int) -> FloatArray:
    """Return the matrix as kernels take it: float64 and C-contiguous."""
    rows = np.ascontiguousarray(matrix, np.float64)
    if rows.shape[1:] != (column_count,):
        raise ValueError(f"Expected rows of {column_count} columns, got an array of shape {rows.shape}.")
    return rows


def warm_up() -> None:
    """Compile or load every kernel, so that no request waits for one. This starts no threads."""
    for each in _kernels:
        _ = each.run
