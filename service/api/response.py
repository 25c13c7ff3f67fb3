"""The response that a view returns."""

from http import HTTPStatus
from typing import Any

import orjson
from msgspec import Struct

from service.version import Version

type Headers = tuple[tuple[str, str], ...]

JSON = "application/json"
STATUS_LINES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z


class RowCounts(Struct, frozen=True):
    """What a request adds to the metrics: its rows, and its unusual cells by feature."""

    row_count: int
    out_of_range: dict[str, int]
    missing: dict[str, int]


class Response(Struct, frozen=True):
    """A complete response.

    `version` is the one that `Scaler-Ref` and `Scaler-Fingerprint` name, if it is not the request's: a new one, say.
    The server holds the response back for `delay_seconds`, without occupying a thread.
    """

    body: bytes
    content_type: str | None = JSON
    status: int = 200
    headers: Headers = ()
    version: Version | None = None
    counts: RowCounts | None = None
    delay_seconds: float = 0.0

    def with_counts(self, counts: RowCounts | None) -> Response:
        return Response(self.body, self.content_type, self.status, self.headers, self.version, counts)


NO_CONTENT = Response(b"", None, 204)


def make_json_response(
    document: Any, status: int = 200, headers: Headers = (), version: Version | None = None
) -> Response:
    """Serialize `document`. NaN, which marks an undefined value, is written as null."""
    return Response(orjson.dumps(document, option=_JSON_OPTIONS), JSON, status, headers, version)


def make_response(body: bytes, media_type: str, headers: Headers = ()) -> Response:
    content_type = f"{media_type}; charset=utf-8" if media_type.startswith("text/") else str(media_type)
    return Response(body, content_type, 200, headers)
