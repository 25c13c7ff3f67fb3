"""Store a fitted version with its rows, unless it repeats a stored one."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from service.arrays import FloatArray
from service.input_schema import TrainingTable
from service.operations.context import ServiceContext
from service.resources.budget import RequestBudget
from service.resources.execution import announce_commit
from service.resources.machine import get_cpu_count
from service.rows.indexed_run import build_run_arrays
from service.storage.chunks import to_stored_table
from service.storage.row_set import NO_ROWS, RowBlock
from service.version import Ref, Version


def find_repeated_version(context: ServiceContext, name: str, fingerprint: str, *, refit: bool) -> Version | None:
    """Return the version that a fit with this fingerprint repeats. Raise `name_taken` if the fit may not proceed."""
    number = context.repository.find_repeated_fit(name, fingerprint, refit=refit)
    return context.versions.get(Ref(name, number)) if number else None


def save_version(
    context: ServiceContext,
    version: Version,
    rows: TrainingTable | None,
    points: FloatArray | None,
    budget: RequestBudget,
    *,
    refit: bool,
) -> tuple[Version, bool]:
    """Return the stored version, and whether it is new. `points` are the rows as the index holds them."""
    with ThreadPoolExecutor(1) as executor:
        block = start_indexing = None
        if rows and points is not None:
            block = RowBlock(np.arange(len(points)), to_stored_table(rows), NO_ROWS)
            arguments = rows, points, version.preprocessor.metric, block.row_numbers, NO_ROWS
            start_indexing = cache(lambda: executor.submit(build_run_arrays, *arguments))
            # Indexing releases the GIL. On one CPU it could only delay the writes, so it fills the wait for the disk.
            if get_cpu_count() > 1:
                start_indexing()
        announce_commit()  # Early, since the rows may need the upload's disk space.
        start = time.monotonic()
        number, is_new = context.repository.create_fit(version, block, refit=refit, before_commit=start_indexing)
    if not is_new:
        return context.versions.get(Ref(version.name, number)), False
    version = replace(version, number=number)
    context.versions.add(version, start)
    if start_indexing:
        # The version is committed, so the response is 201 even if its cache file cannot be built.
        with suppress(MemoryError):
            context.rows.add_fit(version, start_indexing().result(), budget)
    return version, True
