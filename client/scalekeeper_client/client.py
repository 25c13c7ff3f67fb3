"""The client, with the requests that search and score rows."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import pyarrow as pa

from scalekeeper_client.catalog import CatalogClient
from scalekeeper_client.connection import JSON
from scalekeeper_client.documents import Comparison, Distances, DriftCheck, Evaluation, Prediction, Version
from scalekeeper_client.errors import Conflict
from scalekeeper_client.options import (
    CompareOptions,
    DistanceOptions,
    EvaluateOptions,
    FitOptions,
    NeighborOptions,
    OutlierOptions,
    PredictOptions,
    Values,
)
from scalekeeper_client.outcomes import to_outcome_column
from scalekeeper_client.short_table import Table
from scalekeeper_client.signature import Signature
from scalekeeper_client.tables import ArrayRows, Rows, wrap_rows

if TYPE_CHECKING:
    from scalekeeper_client.transformer import FrozenScaler

_MATRIX_KEYS = ("distances", "squared", "raw_squared", "rbf")


class Client(CatalogClient):
    """A Scalekeeper client. Keyword options are those of the HTTP API, under the same names.

    `rows` is a DataFrame, a 2-D array, an Arrow table or a list of dicts, and a result for each row has the same type.
    With `ids` in place of `rows`, it is a numpy array. `token` defaults to SCALEKEEPER_TOKEN; a pickle omits it unless
    `pickle_token` is set. `timeout` is in seconds.
    """

    def neighbors(self, ref: str, rows: Any = None, **options: Unpack[NeighborOptions]) -> Any:
        """Return one row for each neighbor: `query`, `rank`, `row`, `distance`, and any id, label or target."""
        signature, wrapped, table = self._prepare_query(ref, rows)
        response = self._fetch_table("neighbors", signature, table, options)
        return wrapped.from_table(response, response["query"].to_numpy())

    def predict(self, ref: str, rows: Any = None, **options: Unpack[PredictOptions]) -> Any:
        """Return each row's label or target. With `interval`, return a table that has `low` and `high` too."""
        if options.get("explain"):
            return self.explain(ref, rows, **options)
        signature, wrapped, table = self._prepare_query(ref, rows)
        response = self._fetch_table("predict", signature, table, options)
        return wrapped.from_column(response) if options.get("interval") is None else wrapped.from_table(response)

    def predict_proba(self, ref: str, rows: Any = None, **options: Unpack[EvaluateOptions]) -> Any:
        """Return each class's vote share, in one column for each stored class, sorted. NaN means no neighbor."""
        signature, wrapped, table = self._prepare_query(ref, rows)
        responses = self._fetch_documents("predict", signature, table, {**options, "include_classes": True})
        classes = sorted(responses[0]["classes"], key=lambda label: (isinstance(label, str), label))
        # The key keeps the labels `true` and `1` apart.
        columns = {(isinstance(label, bool), label): index for index, label in enumerate(classes)}
        predictions = [prediction for response in responses for prediction in response["predictions"]]
        shares = np.zeros((len(predictions), len(classes)))
        for row, prediction in zip(shares, predictions, strict=True):
            if not prediction["votes"]:
                row[:] = np.nan
            for vote in prediction["votes"]:
                row[columns[isinstance(vote["label"], bool), vote["label"]]] = vote["share"]
        return wrapped.from_probabilities(shares, classes)

    def explain(self, ref: str, rows: Any = None, **options: Unpack[PredictOptions]) -> list[Prediction]:
        """Return each row's prediction with its weighted neighbors and its adjustments."""
        signature, _, table = self._prepare_query(ref, rows)
        responses = self._fetch_documents("predict", signature, table, {**options, "explain": True})
        return [prediction for response in responses for prediction in response["predictions"]]

    def outliers(self, ref: str, rows: Any = None, **options: Unpack[OutlierOptions]) -> Any:
        """Return each row's `score` and `percentile`; with `top`, those of the most unusual stored rows."""
        signature, wrapped, table = self._prepare_query(ref, rows)
        return wrapped.from_table(self._fetch_table("outliers", signature, table, options))

    def distances(self, ref: str, rows: Any, to: Any, **options: Unpack[DistanceOptions]) -> Distances:
        """Return the distances from each of m `rows` to each of n rows in `to`, as (m, n) arrays."""
        signature, _, table = self._prepare_query(ref, rows)
        to_rows = wrap_rows(to).to_query_table(signature.input_names).to_pylist()
        responses = self._fetch_documents("distances", signature, table, {**options, "to": to_rows})
        result = responses[0]
        for key, first_value in result.items():
            if isinstance(first_value, list):
                values = [value for response in responses for value in response[key]]
                result[key] = np.array(values, float).reshape(-1, len(to_rows)) if key in _MATRIX_KEYS else values
        return cast(Distances, result | {"nearest": np.array(result["nearest"])})

    def evaluate(
        self, ref: str, rows: Any = None, outcomes: Values | None = None, **options: Unpack[EvaluateOptions]
    ) -> Evaluation:
        """Score predictions against the rows' label or target column, or against `outcomes`."""
        signature, table = self._prepare_arrow_query(ref, rows, with_outcome=outcomes is None)
        if table is not None and outcomes is not None and (name := signature.outcome) is not None:
            table = table.select([index for index, other in enumerate(table.column_names) if other != name])
            table = table.append_column(name, to_outcome_column("outcomes", outcomes, len(table)))
        return json.loads(self._post("evaluate", signature, table, options, JSON))

    def compare(self, ref: str, rows: Any = None, **options: Unpack[CompareOptions]) -> Comparison:
        """Cross-validate other scaling methods on the stored rows. With `rows`, add each method's neighbors."""
        signature, _, table = self._prepare_query(ref, rows)
        return json.loads(self._post("compare", signature, table, options, JSON))

    def check(self, ref: str, rows: Any) -> DriftCheck:
        """Test whether `rows`, with their label or target if they have it, have drifted from the training rows."""
        signature, table = self._prepare_arrow_query(ref, rows, with_outcome=True)
        return json.loads(self._post("check", signature, table, {}, JSON))

    def scaler(self, ref: str) -> FrozenScaler:
        """Return a scikit-learn transformer that is pinned to the version that `ref` points to now."""
        # scikit-learn is an optional dependency.
        from scalekeeper_client.transformer import FrozenScaler

        signature = self.resolve_signature(ref)
        return FrozenScaler(self, signature.ref, signature)

    def import_sklearn(
        self, name: str, fitted: Any, rows: Any = None, *, refit: bool = False, **options: Unpack[FitOptions]
    ) -> Version:
        """Create a scaler from a fitted scikit-learn transformer, `Pipeline` or `ColumnTransformer`.

        `scaler(name)` then gives the same columns. `rows` are stored for searches, with roles from `options`.
        `refit` creates the next version of an existing scaler instead, which inherits nothing. No alias moves.
        """
        from scalekeeper_client.sklearn_import import convert_transformer

        options["statistics"], rows = convert_transformer(fitted, rows)
        if refit:
            return self.refit(name, rows, inherit=False, **options)
        try:
            return self.fit(name, rows, **options)
        except Conflict as conflict:
            conflict.add_note("Pass `refit=True` to import the transformer as the scaler's next version.")
            raise

    def _prepare_query(self, ref: str, rows: Any) -> tuple[Signature, Rows, Table | None]:
        signature = self.resolve_signature(ref)
        if rows is None:
            return signature, ArrayRows([[]]), None
        wrapped, names = wrap_rows(rows), signature.input_names
        return signature, wrapped, self._to_short_table(wrapped, signature, names) or wrapped.to_query_table(names)

    def _prepare_arrow_query(self, ref: str, rows: Any, *, with_outcome: bool) -> tuple[Signature, pa.Table | None]:
        signature = self.resolve_signature(ref)
        optional = signature.labeled_names[len(signature.input_names) :] if with_outcome else ()
        return signature, None if rows is None else wrap_rows(rows).to_query_table(signature.input_names, optional)

    def _fetch_documents(
        self, action: str, signature: Signature, table: Table | None, options: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        """Send a row-wise request, and return each batch's JSON response."""
        return [json.loads(body) for _, body in self._post_batches(action, signature, table, options, JSON)]
