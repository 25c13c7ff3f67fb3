"""Errors and tokens."""

import copy
import pickle
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from scalekeeper_client import Client, Conflict, Denied, Invalid, NotFound, Unreachable
from scalekeeper_client.errors import Unavailable, read_problem

ROW = [[45000, 27]]


def test_transform_follows_promoted_alias(client, name, loans):
    first = client.transform(name, ROW)
    second = client.refit(name, loans, method="minmax", features=["history", "income"])
    assert (client.transform(name, ROW) == first).all()
    with pytest.raises(Conflict):
        client.promote(name, second["version"], expected=5, force=True)
    assert client.promote(name, second["version"], expected=1, force=True)["ref"] == f"{name}@2"
    assert client.transform(name, [[30, 19000]]).tolist() == [[1, 0]]


def test_problem_has_row_and_column_and_can_be_pickled(client, name, loans):
    loans["income"] = [1, 2, "$45,000", 4, 5, 6, 7, 8]
    with pytest.raises(Invalid) as caught:
        client.transform(name, loans)
    for problem in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (problem.status, problem.row, problem.column) == (422, 2, "income")
        assert "$45,000" in problem.detail and problem.code in str(problem)


def test_predict_missing_feature_suggests_similar_column(client, name, loans):
    with pytest.raises(ValueError, match="incom'") as caught:
        client.predict(name, loans.rename(columns={"income": "incom"}))
    assert caught.value.code == "missing_column"


@pytest.mark.parametrize("ref", ["nobody", "a/b?c#d", "høy"])
def test_transform_unknown_ref_raises_not_found(client, ref):
    with pytest.raises(NotFound):
        client.transform(ref, ROW)


def test_read_problem_accepts_proxy_page():
    problem = read_problem(502, b"<h1>Bad Gateway</h1>")
    assert isinstance(problem, Unavailable) and "Bad Gateway" in problem.detail


def test_request_to_closed_port_raises_unreachable():
    with socket.socket() as unused_socket, pytest.raises(Unreachable, match="No response"):
        unused_socket.bind(("127.0.0.1", 0))
        Client(f"http://127.0.0.1:{unused_socket.getsockname()[1]}").version("loans")


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:secret@localhost:8000"])
def test_client_rejects_url_without_scheme_or_with_secret(url):
    with pytest.raises(ValueError, match="`url` must"):
        Client(url)


def test_transform_role_can_transform_but_not_search(client, server, name):
    limited = Client(server.url + "/", server.secrets["transform"])
    assert (limited.scaler(name).transform(ROW) == client.transform(name, ROW)).all()
    with pytest.raises(Denied):
        limited.neighbors(name, ROW)


def test_pickle_has_token_only_with_pickle_token(client, server, name, monkeypatch):
    secret = server.secrets["write"]
    pickled = pickle.dumps(client.scaler(name))
    assert secret.encode() not in pickled and secret not in repr(client.scaler(name))
    with pytest.raises(Denied, match="SCALEKEEPER_TOKEN"):
        pickle.loads(pickled).transform(ROW)
    assert copy.deepcopy(client).version(name)["version"] == 1
    assert pickle.loads(pickle.dumps(Client(server.url, secret, pickle_token=True))).version(name)["version"] == 1
    monkeypatch.setenv("SCALEKEEPER_TOKEN", secret)
    assert (pickle.loads(pickled).transform(ROW) == client.transform(name, ROW)).all()


def test_client_shared_by_threads_matches_responses_to_requests(client, name):
    rows = [[income, 3] for income in range(40)]
    with ThreadPoolExecutor(4) as threads:
        responses = list(threads.map(lambda row: client.transform(name, [row])[0].tolist(), rows))
    assert responses == client.transform(name, rows).tolist()


def test_client_with_arrays_imports_no_optional_package(client, server, name):
    script = f"""
import sys
class ImportBlocker:
    def find_spec(self, name, *_):
        if name in ("service", "flask", "numba", "pandas", "sklearn"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, ImportBlocker())
from scalekeeper_client import Client
client = Client({server.url!r}, {server.secrets["write"]!r})
print(client.transform({name!r}, {ROW}).tolist(), client.predict({name!r}, {ROW}, k=1)[0])
"""
    printed = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True).stdout
    assert printed == f"{client.transform(name, ROW).tolist()} approved\n"
