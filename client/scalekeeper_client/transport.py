"""Send HTTP requests with libcurl, which takes a quarter of the time of a client written in Python."""

import io
import math
import os
import re
import select
import ssl
import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import pycurl

_MAX_IDLE_CHANNELS = 16
_CLOSED_CONNECTION_CODES = {pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR}
_BYTE_COUNTERS = pycurl.SIZE_UPLOAD_T, pycurl.SIZE_DOWNLOAD_T, pycurl.HEADER_SIZE
_POLL_SECONDS, _MAX_WAIT_SECONDS = 0.0005, 1.0


class Form(NamedTuple):
    """A multipart body, with `content` as its part `file`."""

    fields: Mapping[str, str]
    content: bytes
    content_type: str


class Request(NamedTuple):
    method: str
    url: str
    header_lines: list[str]
    body: bytes | Form | None


class Response(NamedTuple):
    status: int
    head: bytes
    body: bytes

    def get_header(self, name: bytes) -> str | None:
        match = re.search(rb"(?i)\n%b:[ \t]*(\S*)" % name, self.head)
        return match[1].decode("latin-1") if match else None


class Transport:
    """Keep-alive connections that are safe to share between threads, and to use after a fork.

    `timeout` limits each wait for the socket. A failure raises `ConnectionError`.
    """

    def __init__(self, timeout: float | None) -> None:
        if timeout is not None and timeout <= 0:
            raise ValueError(f"`timeout` must be positive; got {timeout}.")
        self._timeout = timeout or math.inf
        self._idle_channels: dict[int, list[_Channel]] = {}

    def close(self) -> None:
        self._get_idle_channels().clear()

    def send(self, request: Request) -> Response:
        idle_channels = self._get_idle_channels()
        try:
            channel = idle_channels.pop()
        except IndexError:
            channel = _Channel(self._timeout, uses_tls=request.url.startswith("https:"))
        response = channel.send(request)
        if len(idle_channels) < _MAX_IDLE_CHANNELS:
            idle_channels.append(channel)
        return response

    def _get_idle_channels(self) -> list[_Channel]:
        """Return this process's channels. Processes that shared a socket would read each other's responses."""
        return self._idle_channels.setdefault(os.getpid(), [])


class _Channel:
    """One connection, for one request at a time. It is not reused after an exception.

    It waits in Python, since pycurl would discard an exception that a signal handler raises during its own wait.
    """

    def __init__(self, timeout: float, *, uses_tls: bool) -> None:
        self._timeout, self._multi, self._handle = timeout, pycurl.CurlMulti(), (handle := pycurl.Curl())
        handle.setopt(pycurl.HTTP_VERSION, pycurl.CURL_HTTP_VERSION_1_1)
        handle.setopt(pycurl.ACCEPT_ENCODING, "identity")
        handle.setopt(pycurl.NOSIGNAL, True)
        # By default, libcurl would send the token to the host in `http_proxy`, and resolve the ref `..`.
        handle.setopt(pycurl.PROXY, "")
        handle.setopt(pycurl.PATH_AS_IS, True)
        self._byte_counts: list[int] = []
        # An entry for each time that the current request was sent.
        self._sends = sends = list[object]()
        handle.setopt(pycurl.PREREQFUNCTION, partial(_record_send, sends))
        if uses_tls:
            _set_trusted_certificates(handle)

    def send(self, request: Request) -> Response:
        handle = self._handle
        handle.setopt(pycurl.URL, request.url)
        handle.setopt(pycurl.CUSTOMREQUEST, request.method)
        # An empty `Expect` saves the round trip that libcurl would add before a large body.
        handle.setopt(pycurl.HTTPHEADER, [*request.header_lines, "Expect:"])
        _set_body(handle, request.body)
        self._sends.clear()
        try:
            return self._perform(may_resend=True)
        finally:
            # The handle must not keep the bodies in memory.
            handle.unsetopt(pycurl.WRITEFUNCTION)
            handle.unsetopt(pycurl.MIMEPOST)
            handle.setopt(pycurl.POSTFIELDS, b"")

    def _perform(self, *, may_resend: bool) -> Response:
        """Resend once if the server closed the connection, but not after a timeout: the work may be running."""
        head, body = io.BytesIO(), io.BytesIO()
        self._handle.setopt(pycurl.HEADERFUNCTION, head.write)
        self._handle.setopt(pycurl.WRITEFUNCTION, body.write)
        self._multi.add_handle(self._handle)
        try:
            self._wait_for_transfer()
            _, _, failures = self._multi.info_read()
        finally:
            self._multi.remove_handle(self._handle)
        for _, code, message in failures:
            # libcurl itself resends a request that failed on a reused connection.
            if may_resend and code in _CLOSED_CONNECTION_CODES and len(self._sends) == 1:
                return self._perform(may_resend=False)
            raise ConnectionError(message)
        return Response(self._handle.getinfo(pycurl.RESPONSE_CODE), head.getvalue(), body.getvalue())

    def _wait_for_transfer(self) -> None:
        deadline = time.monotonic() + self._timeout
        while self._multi.perform()[1]:
            timer_seconds = self._multi.timeout() / 1000
            max_seconds = _MAX_WAIT_SECONDS if timer_seconds < 0 else timer_seconds
            if self._wait_for_activity(max(min(deadline - time.monotonic(), max_seconds), 0)):
                deadline = time.monotonic() + self._timeout
            elif time.monotonic() >= deadline:
                raise ConnectionError(f"timed out after {self._timeout} s")

    def _wait_for_activity(self, seconds: float) -> bool:
        readers, writers, others = self._multi.fdset()
        if readers or writers:
            return any(select.select(readers, writers, others, seconds))
        # libcurl lists no descriptor of 1,024 or above.
        time.sleep(min(seconds, _POLL_SECONDS))
        previous_counts, self._byte_counts = self._byte_counts, list(map(self._handle.getinfo, _BYTE_COUNTERS))
        return self._byte_counts != previous_counts


def _record_send(sends: list[object], *addresses: object) -> int:
    sends.append(addresses)
    return pycurl.PREREQFUNC_OK


def _set_body(handle: pycurl.Curl, body: bytes | Form | None) -> None:
    if body is None:
        handle.setopt(pycurl.HTTPGET, True)
    elif isinstance(body, Form):
        parts = pycurl.CurlMime(handle)
        for name, value in body.fields.items():
            parts.add_field(name, value.encode())
        parts.add("file", body.content, filename="rows", content_type=body.content_type)
        handle.setopt(pycurl.MIMEPOST, parts)
    else:
        handle.setopt(pycurl.POSTFIELDS, body)


def _set_trusted_certificates(handle: pycurl.Curl) -> None:
    """Trust what Python's `ssl` does: SSL_CERT_FILE, SSL_CERT_DIR or their defaults, and the store of Windows."""
    paths = ssl.get_default_verify_paths()
    for option, path in ((pycurl.CAINFO, paths.cafile), (pycurl.CAPATH, paths.capath)):
        if path:
            handle.setopt(option, os.fsencode(path))
        else:
            handle.unsetopt(option)
    if os.name == "nt":
        handle.setopt(pycurl.SSL_OPTIONS, pycurl.SSLOPT_NATIVE_CA)
    handle.setopt(pycurl.SSLVERSION, pycurl.SSLVERSION_TLSv1_2)
