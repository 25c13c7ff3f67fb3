"""The requests that create, list, change and delete versions."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Unpack, overload
from urllib.parse import quote

import numpy as np
import pyarrow as pa

from scalekeeper_client.base import BaseClient
from scalekeeper_client.batching import concatenate_tables, send_in_batches
from scalekeeper_client.cells import to_json, to_list
from scalekeeper_client.connection import ARROW, MAX_QUERY_LENGTH
from scalekeeper_client.documents import Alias, Event, Promotion, Version, VersionSummary
from scalekeeper_client.options import FitOptions, RefitOptions, SqlOptions, Values
from scalekeeper_client.outcomes import attach_outcome, may_match_by_chance
from scalekeeper_client.tables import ArrayRows, ArrowRows, wrap_rows

_PAGE_SIZE = 1000


class CatalogClient(BaseClient):
    def fit(self, name: str, rows: Any = None, **options: Unpack[FitOptions]) -> Version:
        """Fit a new scaler. `label` and `target` take a column name, or one value for each row."""
        return self._fit((name,), rows, dict(options))

    def refit(self, name: str, rows: Any = None, **options: Unpack[RefitOptions]) -> Version:
        """Fit the scaler's next version. No alias moves."""
        return self._fit((name, "versions"), rows, dict(options))

    def promote(
        self, name: str, version: int, alias: str = "default", *, expected: int | None = None, force: bool = False
    ) -> Promotion:
        """Point `alias` to `version`; with `expected`, only if it points to that number now."""
        options = {"version": version, "from": expected, "force": force}
        return json.loads(self._connection.send("PUT", (name, "aliases", alias), options))

    @overload
    def export(self, ref: str, *, format: Literal["json"] = "json") -> dict[str, Any]: ...
    @overload
    def export(self, ref: str, *, format: Literal["sql"], **options: Unpack[SqlOptions]) -> str: ...
    @overload
    def export(self, ref: str, *, format: Literal["onnx"]) -> bytes: ...
    def export(self, ref: str, *, format: str = "json", **options: Any) -> Any:
        """Return the statistics as a dict, a SELECT as text, or a serialized ONNX model."""
        body = self._connection.send("GET", (ref, "export"), {"format": format, **options})
        return body if format == "onnx" else body.decode() if format == "sql" else json.loads(body)

    def report(self, ref: str) -> str:
        """Return the version's report as a self-contained HTML page."""
        return self._connection.send("GET", (ref, "report"), {}).decode()

    def list_scalers(self, prefix: str | None = None) -> list[VersionSummary]:
        """List each scaler as the version that `default` points to."""
        return list(self._iterate_items((), prefix=prefix))

    def list_versions(self, name: str) -> list[VersionSummary]:
        return list(self._iterate_items((name, "versions")))

    def list_aliases(self, name: str) -> list[Alias]:
        return list(self._iterate_items((name, "aliases")))

    def list_history(self, name: str) -> list[Event]:
        """List the scaler's events, oldest first."""
        return list(self._iterate_items((name, "history")))

    def delete(self, ref: str) -> None:
        """Delete one version by its number, or a whole scaler by its name."""
        self._connection.send("DELETE", (ref,), {})

    def delete_alias(self, name: str, alias: str) -> None:
        self._connection.send("DELETE", (name, "aliases", alias), {})

    def prune_versions(self, name: str, before: int) -> None:
        """Delete the versions below `before` that no alias points to."""
        self._connection.send("DELETE", (name, "versions"), {"before": before})

    def read_rows(self, ref: str, *, where: Mapping[Any, Any] | None = None, ids: Values | None = None) -> pa.Table:
        """Return the stored rows in raw units. `ids` that do not fit in one URL are read in batches."""
        id_list = [] if ids is None else list(dict.fromkeys(to_list(ids)))
        query_length = len(quote(to_json(id_list)))
        numbered_ref = ref if len(id_list) <= 1 else self.resolve_signature(ref).ref

        def send(rows: slice) -> pa.Table:
            options = {"where": where, "ids": None if ids is None else id_list[rows]}
            body = self._connection.send("GET", (numbered_ref, "rows"), options, accept=ARROW)
            return pa.ipc.open_stream(body).read_all()

        batches = send_in_batches(send, len(id_list), query_length, MAX_QUERY_LENGTH)
        return concatenate_tables([table for _, table in batches])

    def upsert_rows(self, ref: str, rows: Any, *, delete_ids: Values | None = None) -> Version:
        """Insert or replace rows by id, and delete `delete_ids`, in one new version. An alias in `ref` moves to it."""
        signature, wrapped = self.resolve_signature(ref), wrap_rows(rows)
        stored_names = [name for name in (signature.id, *signature.kept) if name is not None]
        # The service must see every column: it rejects a misspelled kept one, which would else be stored as missing.
        all_names = stored_names if isinstance(wrapped, ArrayRows | ArrowRows) else [*stored_names, *wrapped.names]
        table = wrapped.to_query_table(signature.labeled_names, all_names)
        return self._parse_version(self._connection.send("POST", (ref, "rows"), {"delete_ids": delete_ids}, table))

    def delete_rows(self, ref: str, ids: Values) -> Version:
        """Delete rows by id, in one new version. An alias in `ref` moves to it."""
        return self._parse_version(self._connection.send("POST", (ref, "rows"), {"delete_ids": ids}))

    def _iterate_items(self, segments: tuple[str, ...], **options: Any) -> Iterator[Any]:
        cursor = None
        while True:
            page = json.loads(
                self._connection.send("GET", segments, {**options, "limit": _PAGE_SIZE, "cursor": cursor})
            )
            yield from page["items"]
            if (cursor := page["next"]) is None:
                return

    def _fit(self, segments: tuple[str, ...], rows: Any, options: dict[str, Any]) -> Version:
        table = None if rows is None else self._build_training_table(rows, options)
        return self._parse_version(self._connection.send("POST", segments, options, table))

    def _build_training_table(self, rows: Any, options: dict[str, Any]) -> pa.Table:
        """Convert the rows. Outcome values in `options` move to the table, and are replaced by their column's name."""
        wrapped = wrap_rows(rows)
        borrowed_names = self._get_borrowed_names(options) if isinstance(wrapped, ArrayRows) else None
        table = wrapped.to_query_table(borrowed_names) if borrowed_names else wrapped.to_training_table()
        features = borrowed_names or [str(name) for name in np.ravel(options.get("features", ()))]
        for role in ("label", "target"):
            if np.ndim(values := options.get(role, "")) > 0:
                if isinstance(wrapped, ArrayRows) and may_match_by_chance(wrapped.data, values):
                    features = table.column_names
                table, options[role] = attach_outcome(table, role, values, features)
        return table

    def _get_borrowed_names(self, options: Mapping[str, Any]) -> Sequence[str] | None:
        if source := options.get("statistics_from"):
            return self.resolve_signature(source).input_names
        try:
            return [str(feature["name"]) for feature in options["statistics"]["features"]]
        except KeyError, TypeError:
            # `statistics` is absent, or the service will report why it is invalid.
            return None
