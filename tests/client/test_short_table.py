"""A short table, which is sent as JSON, gives the same results and errors as it does in Arrow."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from scalekeeper_client import Invalid
from scalekeeper_client.tables import wrap_rows

from tests.support.api import make_scaler_name

TRAINING = pd.DataFrame({"x": [1.0, 2.5, -3.0, 8.0], "n": [3, 1, 4, 1], "kind": ["a", "1", "0.1", "true"]})
FITS = {
    "numeric": {"features": ["x", "n"]},
    "one_hot": {"per_feature": {"kind": {"categorical": "one_hot"}}, "add_indicator": True, "missing": "mean"},
}
CELLS = [0, 1.0, -0.0, 0.1, 2**53 + 1, 2**63, True, None, np.nan, np.inf, np.float64(2), "", " a ", "1", "NA", [1]]
FRAMES = {
    "reordered": TRAINING.iloc[:, ::-1].set_axis(list("pqrs")).rename_axis(index="key", columns="field"),
    "other columns": TRAINING.assign(
        day=pd.date_range("2024-01-01", periods=4, tz="UTC"),
        naive=pd.date_range("2024-01-01", periods=4),
        month=pd.period_range("2024-01", periods=4, freq="M"),
        group=pd.Categorical(list("uvuv")),
        text=pd.Series(list("uvuv"), dtype=object),
    ),
    "narrow types": TRAINING.assign(kind=0.1).astype({"x": "float32", "n": "int8", "kind": "float32"}),
    "nullable types": TRAINING.astype({"x": "Float64", "n": "Int64", "kind": "category"}),
    "missing cells": TRAINING.where(np.eye(4, 3) == 0),
    "mixed cells": TRAINING.assign(x=[1, 2.5, "3", None], kind=[1, "a", True, 0.1]),
}


@pytest.fixture(params=FITS.values(), ids=FITS)
def version(client, request):
    return client.fit(make_scaler_name(), TRAINING, label=list("pqpq"), **request.param)


def run_calls(client, ref, rows):
    results = []
    for method, options in (
        (client.transform, {}),
        (client.transform, {"output": "features"}),
        (client.neighbors, {"k": 2, "missing": "ignore"}),
        (client.predict, {"k": 1}),
    ):
        try:
            results.append(method(ref, rows, **options))
        except Invalid as problem:
            results.append(problem.args)
    return results


def assert_same_as_arrow(client, ref, rows, monkeypatch):
    actual_results = run_calls(client, ref, rows)
    with monkeypatch.context() as patch:
        patch.setattr(type(wrap_rows(rows)), "to_short_table", lambda *_: None)
        expected_results = run_calls(client, ref, rows)
    for actual, expected in zip(actual_results, expected_results, strict=True):
        if isinstance(expected, pd.DataFrame):
            assert_frame_equal(actual, expected, check_exact=True)
        elif isinstance(expected, pd.Series):
            assert_series_equal(actual, expected)
        elif isinstance(expected, np.ndarray):
            assert (actual.dtype, repr(actual.tolist())) == (expected.dtype, repr(expected.tolist()))
        else:
            assert repr(actual) == repr(expected)


def test_lists_and_dicts_match_arrow(client, version, monkeypatch):
    names = [feature["name"] for feature in version["features"]]
    for cell in CELLS:
        for rows in ([{"x": cell, "n": 2, "kind": "a"}], [{"kind": cell, "other": cell, "x": 1.5, "n": 2}] * 2):
            assert_same_as_arrow(client, version["ref"], rows, monkeypatch)
            cells = [[row[name] for name in names] for row in rows]
            assert_same_as_arrow(client, version["ref"], cells, monkeypatch)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_frames_and_arrays_match_arrow(client, version, frame, monkeypatch):
    features = frame[[feature["name"] for feature in version["features"]]]
    for rows in (frame, frame[:1], features, features.iloc[:1, ::-1], features.to_numpy()):
        assert_same_as_arrow(client, version["ref"], rows, monkeypatch)


def test_usual_rows_are_short():
    names = tuple(TRAINING)
    for rows in (TRAINING, FRAMES["other columns"], TRAINING.to_dict("records"), TRAINING.to_numpy().tolist()):
        assert wrap_rows(rows).to_short_table(names, names).rows == TRAINING.to_numpy().tolist()


def test_transform_keeps_other_columns_subclass_and_attrs(client, name, loans):
    class Loans(pd.DataFrame):
        @property
        def _constructor(self):
            return Loans

    frame = Loans(FRAMES["other columns"].join(loans))
    frame.attrs["source"] = "bank"
    scaled = client.transform(name, frame)
    assert (type(scaled), scaled.attrs) == (Loans, {"source": "bank"})
    assert_frame_equal(scaled.drop(columns=["income", "history"]), frame.drop(columns=["income", "history"]))


def test_results_share_no_mutable_state(client, name, loans):
    before = loans.copy(deep=True)
    for call in (client.transform, client.neighbors):
        result = call(name, loans)
        expected = result.copy(deep=True)
        result.iloc[0] = result.iloc[1]
        result.index.name = result.columns.name = "renamed"
        assert_frame_equal(call(name, loans), expected)
    assert_frame_equal(loans, before)


def test_short_table_with_long_options_is_sent_in_form(client, name, loans):
    cities = ["Oslo", *(f"Tromsø {number}" for number in range(300))]
    expected = client.neighbors(name, loans, where={"city": ["Oslo"]})
    assert_frame_equal(client.neighbors(name, loans, where={"city": cities}), expected)
    assert client.version(name)["version"] == 1
