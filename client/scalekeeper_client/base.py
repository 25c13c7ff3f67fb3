"""The part of the client that a `transform` token needs: resolving refs, batching and transforming."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self, Unpack

import msgspec
import pyarrow as pa

from scalekeeper_client.batching import concatenate_tables, send_in_batches
from scalekeeper_client.cells import to_list
from scalekeeper_client.connection import ARROW, JSON, Connection
from scalekeeper_client.documents import Version
from scalekeeper_client.options import TransformOptions
from scalekeeper_client.short_table import ShortTable, Table
from scalekeeper_client.signature import Signature
from scalekeeper_client.tables import Rows, wrap_rows


class BaseClient:
    def __init__(
        self,
        url: str = "http://localhost:8000",
        token: str | None = None,
        *,
        timeout: float = 300,
        pickle_token: bool = False,
    ) -> None:
        self._connection = Connection(url, token, timeout, pickle_token)
        self._signatures: dict[str, Signature] = {}

    def version(self, ref: str) -> Version:
        """Return the version that `ref` points to."""
        return self._parse_version(self._connection.send("GET", (ref,), {}))

    def transform(self, ref: str | Signature, rows: Any, **options: Unpack[TransformOptions]) -> Any:
        """Replace each feature by its outputs. `output="features"` returns only the outputs, in fitted order."""
        signature, wrapped = self.resolve_signature(ref), wrap_rows(rows)
        inputs, outputs, is_table = signature.input_names, signature.output_names, options.get("output") != "features"
        if (table := self._to_short_table(wrapped, signature, outputs if is_table else inputs)) is None:
            return self._map_columns("transform", signature, wrapped, inputs, outputs, options)
        # Outputs are float64, which JSON holds exactly.
        parts = [
            msgspec.json.decode(body) for _, body in self._post_batches("transform", signature, table, options, JSON)
        ]
        response = ShortTable(parts[0]["columns"], [row for part in parts for row in part["rows"]])
        if is_table:
            return wrapped.from_short_table(response, inputs, outputs)
        return wrapped.from_matrix(response.to_matrix(), response.names)

    def inverse_transform(self, ref: str | Signature, rows: Any, **options: Unpack[TransformOptions]) -> Any:
        """Convert transformed rows back to raw values, categories and dates."""
        signature = self.resolve_signature(ref)
        inputs, outputs = signature.output_names, signature.input_names
        return self._map_columns("inverse-transform", signature, wrap_rows(rows), inputs, outputs, options)

    def resolve_signature(self, ref: str | Signature) -> Signature:
        """Return the signature of the version that `ref` points to now. A numbered ref is requested only once."""
        if isinstance(ref, Signature):
            return ref
        cached = self.get_cached_signature(ref)
        # One without a fingerprint is from a pickle, and lacks the column roles too.
        return cached if cached and cached.fingerprint else self._signatures[self.version(ref)["ref"]]

    def get_cached_signature(self, ref: str) -> Signature | None:
        return self._signatures.get(ref)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __deepcopy__(self, _: object) -> Self:
        """Share the connections and the token with scikit-learn's clones."""
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Saved models from release 0.1 have only each version's feature names.
        signatures = {ref: Signature(ref, None, names, names) for ref, names in state.pop("_features", {}).items()}
        vars(self).update({"_signatures": signatures} | state)

    def __repr__(self) -> str:
        return f"Client({self._connection.url!r})"

    def _parse_version(self, body: bytes) -> Version:
        version: Version = json.loads(body)
        self._signatures[version["ref"]] = Signature.from_version(version)
        return version

    def _to_short_table(self, wrapped: Rows, signature: Signature, outputs: tuple[str, ...]) -> ShortTable | None:
        table, categorical_names = wrapped.to_short_table(signature.input_names, outputs), signature.categorical_names
        categorical_names = frozenset(signature.input_names) if categorical_names is None else categorical_names
        return None if table and categorical_names and table.has_inexact_categories(categorical_names) else table

    def _map_columns(
        self,
        action: str,
        signature: Signature,
        wrapped: Rows,
        inputs: tuple[str, ...],
        outputs: tuple[str, ...],
        options: Mapping[str, Any],
    ) -> Any:
        if options.get("output") == "features":
            return wrapped.from_features(self._fetch_table(action, signature, wrapped.to_query_table(inputs), options))
        response = self._fetch_table(action, signature, wrapped.to_transform_table(inputs, outputs), options)
        return wrapped.from_transformed(response, inputs, outputs)

    def _fetch_table(
        self, action: str, signature: Signature, table: Table | None, options: Mapping[str, Any]
    ) -> pa.Table:
        """Send a row-wise request, and concatenate the batches' Arrow responses."""
        parts = []
        for start, body in self._post_batches(action, signature, table, options, ARROW):
            part = pa.ipc.open_stream(body).read_all()
            if start and action == "neighbors":
                part = part.set_column(0, "query", pa.array(part["query"].to_numpy() + start))
            parts.append(part)
        return concatenate_tables(parts)

    def _post_batches(
        self, action: str, signature: Signature, table: Table | None, options: Mapping[str, Any], accept: str
    ) -> Iterator[tuple[int, bytes]]:
        """Split the table, or else `ids`. All batches use one numbered version, even if an alias moves meanwhile."""
        ids = None if table is not None or options.get("ids") is None else to_list(options["ids"])

        def send(rows: slice) -> bytes:
            batch_options = options if ids is None else {**options, "ids": ids[rows]}
            return self._post(action, signature, None if table is None else table[rows], batch_options, accept)

        if table is None:
            return send_in_batches(send, len(ids or ()), 0)
        return send_in_batches(send, len(table), 0 if isinstance(table, ShortTable) else table.get_total_buffer_size())

    def _post(
        self, action: str, signature: Signature, table: Table | None, options: Mapping[str, Any], accept: str
    ) -> bytes:
        return self._connection.send(
            "POST", (signature.ref, action), options, table, accept=accept, fingerprint=signature.fingerprint
        )
