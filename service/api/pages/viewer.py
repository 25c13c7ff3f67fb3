"""What a page needs from its request: who is viewing it, and the results of API views."""

from copy import replace
from typing import Any, NamedTuple

import orjson
from marshmallow import EXCLUDE

from service.api.access import ANONYMOUS_WRITER
from service.api.fields import Options
from service.api.pages.commands import CommandBuilder
from service.api.pages.errors import get_request_path
from service.api.request import RequestContext
from service.api.route import View
from service.arrays import IntArray
from service.cells import to_python
from service.operations import catalog
from service.resources.budget import RequestBudget
from service.role import Role
from service.rows.stored_rows import StoredRows
from service.tables import Table
from service.version import Version

MAX_LISTED_ALIASES = 1000


class PageOptions(Options):
    """Links often gain tracking parameters, so a page ignores those that it does not know."""

    class Meta:
        unknown = EXCLUDE


class Viewer(NamedTuple):
    """`path` is the page's own, to return to after signing in."""

    actor: str
    role: Role
    has_token: bool
    path: str
    commands: CommandBuilder

    @classmethod
    def from_request(cls, request: RequestContext) -> Viewer:
        environ, has_token = request.environ, request.caller is not ANONYMOUS_WRITER
        scheme = "https" if environ.get("HTTP_X_FORWARDED_PROTO", "").startswith("https") else "http"
        origin = f"{scheme}://{environ.get('HTTP_HOST', 'localhost:8000')}"
        path = get_request_path(environ) if environ["REQUEST_METHOD"] == "GET" else "/"
        return cls(request.actor, request.role, has_token, path, CommandBuilder(origin, has_token))

    @property
    def can_write(self) -> bool:
        return self.role >= Role.WRITE


def call_view(
    view: View, request: RequestContext, version: Version, options: dict[str, Any], table: Table | None = None
) -> dict[str, Any]:
    """Return the JSON response of a read-only API view, so that a page shows what the API would return."""
    environ = {**request.environ, "HTTP_ACCEPT": "*/*"}
    response = view(replace(request, environ=environ, resolved_version=version, options=options, table=table))
    return orjson.loads(response.body)


def get_row_ids(stored: StoredRows, rows: IntArray, budget: RequestBudget) -> list[Any]:
    """Return the values that the option `ids` takes for `rows`."""
    id_name = stored.version.schema.id
    return rows.tolist() if id_name is None else to_python(stored.take(id_name, rows, budget))


def list_aliases(request: RequestContext, name: str) -> list[dict[str, Any]]:
    return catalog.list_aliases(request.context.database, name, MAX_LISTED_ALIASES, None).items
