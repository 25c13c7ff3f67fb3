"""Requests to the service: the URL, the token, the encoding of options and rows, and error responses."""

import os
from collections.abc import Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import pyarrow as pa

from scalekeeper_client.cells import to_json
from scalekeeper_client.errors import Conflict, Unreachable, read_problem
from scalekeeper_client.short_table import ShortTable, Table
from scalekeeper_client.transport import Form, Request, Transport

ARROW = "application/vnd.apache.arrow.stream"
JSON = "application/json"
TOKEN_VARIABLE = "SCALEKEEPER_TOKEN"
# Servers and proxies reject a request line of more than about 4 kB.
MAX_QUERY_LENGTH = 2000


class Connection:
    def __init__(self, url: str, token: str | None, timeout: float, pickle_token: bool) -> None:
        self.url, self._timeout, self._pickle_token = url.rstrip("/"), timeout, pickle_token
        self._token, self._base_url, self._transport = token, _normalize_url(url), Transport(timeout)

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.url, self._token if self._pickle_token else None, self._timeout, self._pickle_token)

    def close(self) -> None:
        self._transport.close()

    def send(
        self,
        method: str,
        segments: tuple[str, ...],
        options: Mapping[str, Any],
        table: Table | None = None,
        *,
        accept: str = JSON,
        fingerprint: str | None = None,
    ) -> bytes:
        """Send a request to `/v1/scalers/` + `segments`, and return the response body.

        Raise `Conflict` if `fingerprint` is given and the response is from a version with another one.
        """
        query, body, content_type = _encode_request(method, options, table)
        header_lines = [f"Accept: {accept}", *([f"Content-Type: {content_type}"] if content_type else ())]
        if token := (self._token or os.environ.get(TOKEN_VARIABLE, "")).strip():
            if not (token.isascii() and token.isprintable()):
                raise ValueError("`token` must be printable ASCII, with no line break.")
            header_lines.append(f"Authorization: Bearer {token}")
        url = self._base_url + _encode_path(segments) + (query and f"?{query}")
        try:
            response = self._transport.send(Request(method, url, header_lines, body))
        except ConnectionError as error:
            raise Unreachable("unreachable", f"No response from {self.url}: {error}") from error
        if fingerprint and (actual := response.get_header(b"Scaler-Fingerprint")) not in (None, fingerprint):
            raise Conflict(
                "version_changed",
                f"{segments[0]} has the fingerprint {actual}; expected {fingerprint}. Its number now belongs to "
                "another version, as after a database restore. Restore the original version, or create a new Client "
                "and refit the models that use it.",
            )
        if response.status < 300:
            return response.body
        problem = read_problem(response.status, response.body)
        if response.status == 401 and not token:
            problem.add_note(f"Pass `token` to Client, or set {TOKEN_VARIABLE}. A pickle omits the token.")
        raise problem


def _normalize_url(url: str) -> str:
    """Return `url` in ASCII, with no final slash."""
    parts = urlsplit(url)
    is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    if not is_valid or parts.query or parts.fragment:
        raise ValueError("`url` must have the form http://localhost:8000. Pass a secret as `token`.")
    host, colon, port = parts.netloc.partition(":")
    netloc = host.encode("idna").decode() + colon + port
    path = quote(parts.path.rstrip("/"), safe="/%:@!$&'()*+,;=")
    return f"{parts.scheme}://{netloc}{path}"


@lru_cache(maxsize=256)
def _encode_path(segments: tuple[str, ...]) -> str:
    return "/".join(["/v1/scalers", *(quote(segment, safe="@") for segment in segments)])


def _encode_request(method: str, options: Mapping[str, Any], table: Table | None) -> tuple[str, Any, str | None]:
    """Return the query string, the body and its content type."""
    options = {key: value for key, value in options.items() if value is not None}
    if table is None and method in ("POST", "PUT"):
        return "", to_json(options).encode(), JSON
    texts = {key: value if isinstance(value, str) else to_json(value) for key, value in options.items()}
    query = urlencode(texts) if texts else ""
    if table is None:
        return query, None, None
    body, content_type = (table.to_json(), JSON) if isinstance(table, ShortTable) else (_write_stream(table), ARROW)
    if len(query) <= MAX_QUERY_LENGTH:
        return query, body, content_type
    return "", Form(texts, body, content_type), None


def _write_stream(table: pa.Table) -> bytes:
    """Collect the stream's buffers, and copy them once. A growing buffer would take three times as long."""
    pieces: list[Any] = []
    sink = SimpleNamespace(write=pieces.append, closed=False)
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return b"".join(pieces)
