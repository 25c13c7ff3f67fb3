"""The Flask application: the URL map, Swagger UI, and the gateway as a WSGI application."""

from collections.abc import Iterable
from typing import Any

from flask import Flask
from werkzeug import wrappers
from werkzeug.exceptions import MethodNotAllowed, NotFound
from werkzeug.test import create_environ

from service.api.access import Access
from service.api.admission import UNROUTED, Admission
from service.api.body import ReceivedBody
from service.api.gateway import Gateway, Outcome, RouteMatch
from service.api.metrics import Metrics
from service.api.request import RequestContext
from service.api.response import STATUS_LINES, Response
from service.api.route import Route
from service.api.routes import ROUTES
from service.api.swagger_ui import make_docs_blueprint
from service.caches import bounded_cache
from service.errors import MethodNotAllowedError, NotFoundError, ParseError, ServiceError
from service.operations.context import ServiceContext
from service.resources.budget import ThreadBudget
from service.resources.ledger import Ledger
from service.role import Role

# The gateway or the server sets these.
GENERATED_HEADERS = ("Content-Type", "Content-Length", "Date")


class Application(Flask):
    """Flask routes each path once. Requests then go straight to the gateway, which needs no Flask context."""

    def __init__(self, context: ServiceContext, access: Access, ledger: Ledger) -> None:
        super().__init__("service", static_folder=None)
        self._routes = {route.operation_id: route for route in ROUTES}
        self._docs_route = Route("", "GET", "/docs", Role.NONE, self._serve_docs)
        metrics = Metrics([*self._routes, UNROUTED.operation_id], ledger)
        self.gateway = Gateway(context, access, ledger, metrics, bounded_cache(self._match_route))
        self.url_map.strict_slashes = self.url_map.merge_slashes = False
        for route in ROUTES:
            rule = route.path.replace("{", "<").replace("}", ">")
            self.add_url_rule(rule, route.operation_id, methods=[route.method], provide_automatic_options=False)
        self.register_blueprint(make_docs_blueprint())

    def wsgi_app(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        """Run a request in the calling thread, as Flask's test client does."""
        admission = self.gateway.admit(environ)
        outcome = self._run_request(admission)
        response = outcome.response
        start_response(STATUS_LINES[response.status], self.gateway.record(admission, outcome, len(response.body)))
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [response.body]

    def _run_request(self, admission: Admission) -> Outcome:
        gateway = self.gateway
        if admission.error:
            return gateway.format_failure(admission, admission.error)
        try:
            body = ReceivedBody(_read_input(admission.environ) if admission.needs_body else b"")
            gateway.check_body_size(admission, body.size)
        except ServiceError as error:
            return gateway.format_failure(admission, error)
        budget = ThreadBudget(gateway.context.limits, admission.caller.actor, gateway.ledger)
        try:
            return gateway.handle(admission, body, budget)
        finally:
            budget.release()

    def _match_route(self, method: str, path_info: str) -> RouteMatch:
        path = path_info.encode("latin-1").decode(errors="replace")
        try:
            endpoint, parameters = self.url_map.bind("localhost").match(path, method)
        except MethodNotAllowed as error:
            allowed = sorted(error.valid_methods or ())
            detail = f"There is no {method[:20]} {path[:200]}. That path takes {', '.join(allowed)}."
            raise MethodNotAllowedError("method_not_allowed", detail, allowed) from None
        except NotFound:
            raise _make_not_found_error(method, path) from None
        if not (route := self._routes.get(endpoint)):
            return self._docs_route, {}, {}
        view_parameters = {name: text for name, text in parameters.items() if name != "ref" or not route.uses_version}
        return route, parameters, view_parameters

    def _serve_docs(self, request: RequestContext) -> Response:
        """Serve Swagger UI's blueprint through Flask."""
        environ = create_environ() | dict(request.environ) | {"REQUEST_METHOD": "GET"}
        response = wrappers.Response.from_app(super().wsgi_app, environ, buffered=True)
        if response.status_code == 404:
            raise _make_not_found_error("GET", environ["PATH_INFO"])
        headers = tuple((name, value) for name, value in response.headers if name not in GENERATED_HEADERS)
        return Response(response.get_data(), response.content_type, response.status_code, headers)


def _read_input(environ: dict[str, Any]) -> bytes:
    length = int(environ.get("CONTENT_LENGTH") or 0)
    content = environ["wsgi.input"].read(length or (-1 if "HTTP_TRANSFER_ENCODING" in environ else 0))
    # A truncated CSV still parses, so its length is the only sign.
    if len(content) < length:
        raise ParseError(
            "incomplete_body", f"The body has {len(content):,} of {length:,} bytes. Nothing was stored: send it again."
        )
    return content


def _make_not_found_error(method: str, path: str) -> NotFoundError:
    return NotFoundError(
        "route_not_found",
        f"There is no {method[:20]} {path[:200]}. /docs lists the requests, which start with /v1/scalers.",
    )
