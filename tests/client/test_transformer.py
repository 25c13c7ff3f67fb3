"""`client.scaler` inside scikit-learn."""

import pickle

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scalekeeper_client import Client, Conflict, Invalid
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

FEATURES = ["income", "history"]
# `client.scaler` as release 0.1 pickled it, in protocol 0, with placeholders for the URL and the ref.
RELEASED_PICKLE = (
    "ccopy_reg\n_reconstructor\np0\n(cscalekeeper_client.transformer\nFrozenScaler\np1\nc__builtin__\nobject\np2\nNtp3\n"
    "Rp4\n(dp5\nVclient\np6\ng0\n(cscalekeeper_client.client\nClient\np7\ng2\nNtp8\nRp9\n(dp10\nV_connection\np11\n"
    "cscalekeeper_client.connection\nConnection\np12\n(V{url}\np13\nNI300\nI00\ntp14\nRp15\nsV_features\np16\n(dp17\n"
    "V{ref}\np18\n(Vincome\np19\nVhistory\np20\ntp21\nssbsVref\np22\ng18\nsb."
)


def test_scaler_fit_changes_nothing(client, server, name, loans):
    scaler = client.scaler(name)
    before, state = scaler.transform(loans), dict(vars(scaler))
    assert isinstance(before, np.ndarray)
    np.testing.assert_allclose(before, StandardScaler().fit_transform(loans[FEATURES]))
    np.testing.assert_array_equal(scaler.fit(loans[FEATURES] * 1000).transform(loans), before)
    np.testing.assert_array_equal(clone(scaler).fit_transform(loans[:2]), before[:2])
    np.testing.assert_allclose(scaler.inverse_transform(before), loans[FEATURES])
    assert vars(scaler) == state
    assert len(server.api.get(f"{name}/versions").json["items"]) == 1


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_scaler_cross_validation_matches_frozen_local_scaler(server, name, loans, n_jobs):
    remote = Client(server.url, server.secrets["transform"], pickle_token=True).scaler(name)
    local = FrozenEstimator(StandardScaler().fit(loans[FEATURES]))

    def compute_scores(scaler):
        model = make_pipeline(scaler, KNeighborsClassifier(1))
        return cross_val_score(model, loans[FEATURES], loans["verdict"], cv=4, n_jobs=n_jobs, error_score="raise")

    assert compute_scores(remote).tolist() == compute_scores(local).tolist()


def test_scaler_set_output_survives_clone(client, name, loans):
    scaler = clone(client.scaler(name).set_output(transform="pandas"))
    shuffled = loans.iloc[::-1, ::-1]
    assert_frame_equal(scaler.transform(shuffled), client.transform(name, shuffled)[FEATURES])
    assert list(scaler.transform([[1, 2]])) == FEATURES


def test_scaler_works_in_column_transformer(client, name, loans):
    both = make_column_transformer((client.scaler(name), FEATURES), (OneHotEncoder(sparse_output=False), ["verdict"]))
    result = both.set_output(transform="pandas").fit_transform(loans)
    assert result["frozenscaler__income"].tolist() == client.transform(name, loans)["income"].tolist()
    assert f"{name}@1" in both._repr_html_()


def test_scaler_ignores_later_promotion(client, name, loans):
    pipeline = make_pipeline(client.scaler(name))
    before = pipeline.fit_transform(loans)
    client.promote(name, client.refit(name, loans, method="minmax")["version"])
    np.testing.assert_array_equal(clone(pipeline).transform(loans), before)
    assert client.scaler(name).ref == f"{name}@2"
    with pytest.raises(Invalid, match="alias"):
        pipeline.set_params(frozenscaler__ref=name).transform(loans)


def test_scaler_with_another_numbered_ref_uses_that_version(client, name, loans):
    scaler = client.scaler(name)
    ref = client.refit(name, loans, method="minmax")["ref"]
    assert scaler.set_params(ref=ref).transform(loans).max() == 1


def test_scaler_introspection_sends_no_request(client, name, monkeypatch):
    pinned, unresolved = pickle.loads(pickle.dumps(client.scaler(name))), type(client.scaler(name))(Client(), "other@1")
    monkeypatch.setattr(
        "scalekeeper_client.transport.Transport.send", lambda *_, **__: pytest.fail("a request was sent")
    )
    for scaler in (pinned, unresolved):
        assert "transform" in dir(scaler) and scaler.ref in repr(scaler)
    assert pinned.ref in pinned._repr_html_()
    assert (pinned.n_features_in_, list(pinned.feature_names_in_)) == (2, FEATURES)
    assert list(pinned.get_feature_names_out()) == FEATURES
    assert not hasattr(unresolved, "n_features_in_")


def test_scaler_pickled_by_released_client_still_works(client, server, name, loans, monkeypatch):
    monkeypatch.setenv("SCALEKEEPER_TOKEN", server.secrets["transform"])
    scaler = pickle.loads(RELEASED_PICKLE.format(url=server.url, ref=f"{name}@1").encode())
    assert scaler.n_features_in_ == 2
    for copy in (scaler, clone(scaler), pickle.loads(pickle.dumps(scaler))):
        np.testing.assert_array_equal(copy.transform(loans), client.scaler(name).transform(loans))
    monkeypatch.setenv("SCALEKEEPER_TOKEN", server.secrets["write"])
    assert scaler.client.evaluate(scaler.ref, loans) == client.evaluate(name, loans)


@pytest.mark.parametrize("other_features", [FEATURES, ["other", "history"]])
def test_scaler_detects_reused_version_number(client, limited_server, name, loans, other_features):
    """The second server stands for a restored database that has given the number to another table."""
    scaler = pickle.loads(pickle.dumps(client.scaler(name)))
    with Client(limited_server.url) as restored:
        restored.fit(name, (loans[FEATURES] * 100).set_axis(other_features, axis=1))
        scaler.client._connection = restored._connection
        for copy in (scaler, clone(scaler)):
            with pytest.raises(Conflict, match="fingerprint") as caught:
                copy.transform(loans)
            assert caught.value.code == "version_changed"
            # The pin is the scaler's own, and outlives the client's cache.
            scaler.client.version(name)
