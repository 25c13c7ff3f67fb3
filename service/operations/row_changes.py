"""Upsert and delete rows by id, as a new version under the same frozen parameters."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from service.arrays import BoolArray, FloatArray, IntArray
from service.cells import to_comparison_keys
from service.errors import ConflictError, ValidationError
from service.input_schema import Dialect, TrainingTable
from service.messages import format_value
from service.neighbors.metrics import find_searchable
from service.operations.context import ServiceContext
from service.operations.row_cells import convert_cells
from service.operations.row_drift import advise_on_row_drift
from service.operations.version_cache import wait_for_lease_expiry
from service.preprocessing.fitting import check_no_missing_values
from service.resources.budget import RequestBudget
from service.rows.keys import to_key_array
from service.rows.stored_rows import StoredRows
from service.storage.chunks import to_stored_table
from service.storage.columns import find_equal_cells
from service.storage.fingerprint import compute_fingerprint
from service.storage.row_set import RowBlock, encode_row_numbers
from service.storage.version_repository import RowChange
from service.version import Ref, Version


class _Request(NamedTuple):
    """The rows to upsert, validated and encoded, and the comparison keys of their ids and of the ids to delete."""

    table: TrainingTable
    is_searchable: BoolArray
    upserted_keys: pa.Array
    deleted_keys: pa.Array


def require_id_column(version: Version) -> str:
    if version.schema.id is None:
        raise ValidationError(
            "no_id_column",
            f"A row change identifies rows by id, and {version.ref} has no id column. Refit with `id` set to a column.",
        )
    return version.schema.id


def change_rows(
    context: ServiceContext,
    ref: Ref,
    stored: StoredRows,
    table: TrainingTable | None,
    delete_ids: Sequence[Any],
    budget: RequestBudget,
    *,
    dialect: Dialect | None,
    expected: int | None,
) -> tuple[Version, bool]:
    """Return the resulting version, and whether it is new.

    `stored` are the rows that `ref` resolved to, and `table` is bound to their schema. `dialect` is None unless it
    came as CSV. If `ref` is an alias that a concurrent change has moved since, the change applies to its new target,
    unless that is not `expected`.
    """
    request = _prepare_request(stored, table, dialect, delete_ids, budget)
    # Planning once without the lock reserves the memory, and is enough unless another change comes first.
    planned = _plan_change(stored, request, budget)

    def plan_change(parent: Version) -> RowChange | None:
        if parent.fit_uid != stored.version.fit_uid:
            detail = f"{ref} moved to version {parent.number}, which has other parameters. Send the request again."
            raise ConflictError("alias_moved", detail)
        is_current = parent.uid == stored.version.uid
        return planned if is_current else _plan_change(context.rows.get(parent, budget), request, budget)

    budget.deadline.check()
    start = time.monotonic()
    version, is_new = context.repository.create_change(ref, plan_change, expected=expected, actor=budget.actor)
    committed_at = time.monotonic()
    context.versions.add(version, start)
    if is_new:
        budget.run_optional(lambda: context.rows.add_change(version, budget))
    if isinstance(ref.selector, str):
        wait_for_lease_expiry(committed_at)
    return version, is_new


def _prepare_request(
    stored: StoredRows,
    table: TrainingTable | None,
    dialect: Dialect | None,
    delete_ids: Sequence[Any],
    budget: RequestBudget,
) -> _Request:
    version, deleted_keys = stored.version, stored.to_id_keys(delete_ids)
    id_name, preprocessor = require_id_column(version), version.preprocessor
    if table is None or not len(table.matrix):
        table = TrainingTable(version.schema, np.empty((0, len(preprocessor.features))), {})
        return _Request(table, np.empty(0, bool), to_key_array([]), deleted_keys)
    table = convert_cells(stored, table, dialect, budget)
    preprocessor.encode_categories(table.matrix, table.others)
    check_no_missing_values(preprocessor, table.matrix)
    is_searchable = find_searchable(preprocessor.to_points(table.matrix), preprocessor.metric)
    upserted_keys = to_comparison_keys(table.others[id_name])
    # Two spellings of an id, such as of one instant, may have become equal.
    is_repeat = pc.index_in(upserted_keys, upserted_keys).to_numpy() != np.arange(len(upserted_keys))
    if is_repeat[row := int(is_repeat.argmax())]:
        detail = f"The id {format_value(upserted_keys[row].as_py())} is in an earlier row too. Ids must be unique."
        raise ValidationError("duplicate_id", detail, row=row, column=id_name)
    if (row := pc.index(pc.is_in(upserted_keys, deleted_keys), True).as_py()) >= 0:
        detail = f"The id {format_value(upserted_keys[row].as_py())} is in `delete_ids` too. Upsert it or delete it."
        raise ValidationError("conflicting_option", detail, row=row, column=id_name)
    return _Request(table, is_searchable, upserted_keys, deleted_keys)


def _plan_change(stored: StoredRows, request: _Request, budget: RequestBudget) -> RowChange | None:
    """Return None if no row would change."""
    parent, table = stored.version, request.table
    budget.reserve_cells(2 * (len(request.upserted_keys) + len(request.deleted_keys)) * len(parent.schema.types))
    rows = stored.find_ids(request.upserted_keys)
    is_new = rows < 0
    is_changed = is_new.copy()
    is_changed[~is_new] = ~_find_unchanged(stored, rows[~is_new], table, np.flatnonzero(~is_new), budget)
    deleted_rows = np.unique(stored.find_ids(request.deleted_keys))
    deleted_rows = deleted_rows[deleted_rows >= 0]
    removed_rows = np.concatenate([rows[is_changed & ~is_new], deleted_rows])
    rows[is_new] = stored.row_limit + np.arange(np.count_nonzero(is_new))
    changed = np.flatnonzero(is_changed)
    changed = changed[rows[changed].argsort()]
    if not len(changed) and not len(deleted_rows):
        return None
    others = {name: cells.take(changed) for name, cells in table.others.items()}
    table = TrainingTable(parent.schema, np.asfortranarray(table.matrix[changed]), others)
    block = RowBlock(rows[changed], to_stored_table(table) if len(changed) else None, deleted_rows)
    description = {
        "parent": parent.fingerprint,
        "rows": encode_row_numbers(block.row_numbers).hex(),
        "deleted_rows": encode_row_numbers(deleted_rows).hex(),
    }
    searchable_change = request.is_searchable[changed].sum() - _count_searchable(
        parent, stored.get_matrix(removed_rows)
    )
    version = replace(
        parent,
        uid=uuid.uuid4().hex,
        number=0,
        fingerprint=compute_fingerprint(description, table if len(changed) else None),
        created_at=datetime.now(UTC),
        created_by=budget.actor,
        source="rows",
        n_rows=parent.n_rows + len(changed) - len(removed_rows),
        n_searchable=parent.n_searchable + int(searchable_change),
        advice=advise_on_row_drift(stored, removed_rows, table.matrix),
        parent=parent.number,
        inherited_fit_uid=parent.fit_uid,
    )
    return RowChange(version, block)


def _find_unchanged(
    stored: StoredRows, rows: IntArray, table: TrainingTable, indices: IntArray, budget: RequestBudget
) -> BoolArray:
    """Return whether each of the stored `rows` equals the row of `table` at the same entry of `indices`."""
    old, new = stored.get_matrix(rows), table.matrix[indices]
    is_unchanged = ((old == new) | (np.isnan(old) & np.isnan(new))).all(axis=1)
    for name, cells in table.others.items():
        old_cells = stored.take(name, rows[is_unchanged], budget, repeats=False)
        is_unchanged[is_unchanged] = find_equal_cells(old_cells, cells.take(indices[is_unchanged]))
    return is_unchanged


def _count_searchable(version: Version, matrix: FloatArray) -> int:
    preprocessor = version.preprocessor
    return int(find_searchable(preprocessor.to_points(matrix), preprocessor.metric).sum()) if len(matrix) else 0
