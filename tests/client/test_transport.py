"""Connections, retries, timeouts and TLS, against stub servers."""

import multiprocessing
import os
import resource
import shutil
import signal
import socket
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import numpy as np
import pytest
from scalekeeper_client import Client, Problem, Unreachable

from tests.support.server import wait_until


class Received(NamedTuple):
    method: str
    path: str
    client_port: int
    body: bytes


def respond(handler, _request_count=None, body=b"{}"):
    handler.send_response(200)
    handler.send_header("Content-Length", str(len(body)))
    handler.end_headers()
    handler.wfile.write(body)
    handler.close_connection = False


@contextmanager
def serve_stub(handle=respond, tls_context=None):
    """Serve requests by `handle(handler, request_count)`, and yield the URL and the received requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append(Received(self.command, self.path, self.client_address[1], body))
            self.close_connection = True
            handle(self, len(requests))

        do_DELETE = do_PUT = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stub:
        if tls_context:
            stub.socket = tls_context.wrap_socket(stub.socket, server_side=True)
        threading.Thread(target=stub.serve_forever, args=[0.01]).start()
        try:
            yield f"{'https' if tls_context else 'http'}://127.0.0.1:{stub.server_port}", requests
        finally:
            stub.shutdown()


def test_connection_is_reused_without_previous_method_or_body():
    with serve_stub() as (url, requests), Client(url) as client:
        client.promote("loans", 2)
        client.report("loans")
        client.delete("loans")
    assert [(each.method, bool(each.body)) for each in requests] == [("PUT", True), ("GET", False), ("DELETE", False)]
    assert len({each.client_port for each in requests}) == 1


def test_close_ends_connection_and_client_can_reconnect():
    handlers = []
    with serve_stub(lambda handler, _: (handlers.append(handler), respond(handler))) as (url, requests):
        with Client(url) as client:
            client.delete("loans")
        wait_until(lambda: handlers[0].rfile.closed)
        client.delete("loans")
    assert len({each.client_port for each in requests}) == 2


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_forked_process_uses_own_connection():
    with serve_stub() as (url, requests), Client(url) as client:
        client.delete("parent")
        child = multiprocessing.get_context("fork").Process(target=client.delete, args=["child"])
        child.start()
        child.join()
        client.delete("parent")
    assert requests[0].client_port == requests[2].client_port != requests[1].client_port


def test_request_is_not_resent_after_read_timeout():
    finished = threading.Event()
    with serve_stub(lambda *_: finished.wait(30)) as (url, requests):
        with pytest.raises(Unreachable, match="timed out"):
            Client(url, timeout=0.3).delete("loans")
        wait_until(lambda: requests)
        finished.set()
    assert [each.path for each in requests] == ["/v1/scalers/loans"]


def test_upload_that_is_not_read_times_out():
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(Unreachable, match="timed out"):
        start_time = time.monotonic()
        Client(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=0.5).fit("loans", np.ones((2_000_000, 4)))
    assert time.monotonic() - start_time < 5


def test_timeout_does_not_limit_response_that_keeps_arriving():
    def respond_slowly(handler, _):
        handler.send_response(200)
        handler.end_headers()
        for _ in range(12):
            handler.wfile.write(b"x")
            time.sleep(0.1)

    with serve_stub(respond_slowly) as (url, _):
        assert Client(url, timeout=0.8).report("loans") == "x" * 12


@pytest.mark.parametrize("is_reused", [False, True])
@pytest.mark.parametrize("failure_count", [1, 2])
def test_request_is_resent_once_after_closed_connection(is_reused, failure_count):
    def close_some_connections(handler, request_count):
        if not is_reused < request_count <= is_reused + failure_count:
            respond(handler)

    with serve_stub(close_some_connections) as (url, requests), Client(url) as client:
        if is_reused:
            client.delete("loans")
        if failure_count == 1:
            client.promote("loans", 2)
        else:
            with pytest.raises(Unreachable):
                client.promote("loans", 2)
    assert [each.body for each in requests[is_reused:]] == [b'{"version": 2, "force": false}'] * 2


def test_truncated_response_raises_unreachable():
    with (
        serve_stub(lambda handler, _: handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nx")) as stub,
        pytest.raises(Unreachable),
    ):
        Client(stub[0]).report("loans")
    assert len(stub[1]) == 1


@pytest.mark.parametrize("error_type", [KeyboardInterrupt, RuntimeError])
def test_exception_of_signal_handler_ends_request(error_type):
    finished, main_thread = threading.Event(), threading.get_ident()

    def interrupt_client(*_):
        signal.pthread_kill(main_thread, signal.SIGINT)
        finished.wait(30)

    def raise_error(*_):
        raise error_type

    previous_handler, start_time = signal.signal(signal.SIGINT, raise_error), time.monotonic()
    with serve_stub(interrupt_client) as (url, _), pytest.raises(error_type):
        Client(url).delete("loans")
    signal.signal(signal.SIGINT, previous_handler)
    finished.set()
    assert time.monotonic() - start_time < 10


def test_request_works_with_descriptor_above_select_limit():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with serve_stub() as (url, requests), ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2000), limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        for _ in range(1100):
            stack.callback(os.close, os.dup(2))
        Client(url).delete("loans")
    assert len(requests) == 1


def test_redirect_is_not_followed():
    redirect = b"HTTP/1.1 307 Temporary Redirect\r\nLocation: /other\r\n\r\n"
    with serve_stub(lambda handler, _: handler.wfile.write(redirect)) as (url, _), pytest.raises(Problem) as caught:
        Client(url).delete("loans")
    assert (caught.value.code, caught.value.status) == ("unexpected_answer", 307)


def test_proxy_variables_are_ignored(monkeypatch):
    with serve_stub() as (url, requests), serve_stub() as (proxy_url, proxy_requests):
        for variable in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(variable, proxy_url)
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        Client(url).delete("loans")
    assert (len(requests), len(proxy_requests)) == (1, 0)


def test_path_keeps_prefix_and_dot_segments():
    with serve_stub() as (url, requests):
        Client(f"{url}/my høst/%41/").delete_alias("loans", "..")
    assert requests[0].path == "/my%20h%C3%B8st/%41/v1/scalers/loans/aliases/.."


def test_token_with_line_break_is_rejected():
    with serve_stub() as (url, requests), pytest.raises(ValueError, match="`token`"):
        Client(url, "secret\r\nX-Other: 1").delete("loans")
    assert requests == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_https_verifies_certificate_and_host_with_ssl_cert_file(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=stub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serve_stub(tls_context=context) as (url, requests):
        with pytest.raises(Unreachable, match="certificate"):
            Client(url).delete("untrusted")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(Unreachable, match="certificate"):
            Client(url.replace("127.0.0.1", "localhost")).delete("other-host")
        Client(url).delete("trusted")
    assert [each.path for each in requests] == ["/v1/scalers/trusted"]
