"""Show an error to a browser as a page."""

from collections.abc import Mapping
from copy import replace
from typing import Any
from urllib.parse import quote

import orjson

from service.api.pages.rendering import HTML, render_page
from service.api.response import Response

SIGN_IN_PATH = "/sign-in"
# Another token does not help with these 403s.
_ORIGIN_CODES = ("cross_site", "foreign_host")


def render_error_page(response: Response, environ: Mapping[str, Any]) -> Response:
    """Convert a problem response to a page with the same status and headers, if the client is a browser."""
    # Java's HttpURLConnection asks for HTML by default.
    if not environ.get("HTTP_ACCEPT", "").startswith(HTML) or environ.get("HTTP_USER_AGENT", "").startswith("Java/"):
        return response
    problem = orjson.loads(response.body)
    is_repeatable = environ["REQUEST_METHOD"] == "GET" and environ["PATH_INFO"] != SIGN_IN_PATH
    page = render_page(
        "error.html",
        problem=problem,
        path=get_request_path(environ) if is_repeatable else "/",
        is_form=environ["REQUEST_METHOD"] == "POST",
        needs_other_token=response.status == 403 and problem["code"] not in _ORIGIN_CODES,
    )
    return replace(response, body=page.body, content_type=page.content_type, headers=response.headers + page.headers)


def get_request_path(environ: Mapping[str, Any]) -> str:
    """Return the request's path and query, in a form that a link cannot take for another host."""
    path = "/" + quote(environ["PATH_INFO"].lstrip("/"), "/@", "latin-1", "replace")
    return f"{path}?{query}" if (query := environ.get("QUERY_STRING")) else path
