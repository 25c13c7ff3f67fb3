"""The pipeline of every request: `admit` on its head, `handle` on its body, then `record` for the metrics and log."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import replace
from typing import Any

from msgspec import Struct

from service.api.access import Access
from service.api.admission import Admission
from service.api.body import MAX_MEMORY_FACTOR, RequestBody, plan_body
from service.api.caller import Caller
from service.api.metrics import CLIENT_CLOSED_REQUEST, Metrics
from service.api.pages.errors import render_error_page
from service.api.problems import make_problem_response
from service.api.request import build_request
from service.api.response import Headers, Response
from service.api.route import Route
from service.errors import InternalError, ServiceError, UnavailableError
from service.logs import describe_fault, write_line
from service.operations.context import ServiceContext
from service.resources.budget import RequestBudget
from service.resources.ledger import Ledger, Resource
from service.role import Role
from service.tables import Table
from service.version import Version

# The route, the path's parameters, and those of them that the view takes.
type RouteMatch = tuple[Route, Mapping[str, str], Mapping[str, str]]


class Outcome(Struct, frozen=True):
    """A response, with what its headers and its log line need. It can be pickled."""

    response: Response
    ref: str | None = None
    fingerprint: str = ""
    error_code: str | None = None
    fault: dict[str, Any] | None = None

    def drop_body(self) -> Outcome:
        return replace(self, response=replace(self.response, body=b""))


class Gateway:
    def __init__(
        self,
        context: ServiceContext,
        access: Access,
        ledger: Ledger,
        metrics: Metrics,
        match_route: Callable[[str, str], RouteMatch],
    ) -> None:
        self.context, self.access, self.ledger, self.metrics = context, access, ledger, metrics
        self._match_route = match_route
        memory_limit, spool_limit = map(ledger.get_request_limit, (Resource.MEMORY, Resource.SPOOL))
        limits = (context.limits.json_bytes, context.limits.body_bytes, memory_limit // MAX_MEMORY_FACTOR, spool_limit)
        self._always_admitted_bytes = min(limits)

    def admit(
        self, environ: dict[str, Any], error: ServiceError | None = None, caller: Caller | None = None
    ) -> Admission:
        """Route and authorize a request, and check its body's type and length. This never blocks or raises.

        `error` rejects a request that is not valid HTTP. `caller` is given if a worker has already authenticated it.
        """
        admission = Admission(environ)
        try:
            try:
                if error and not environ["REQUEST_METHOD"]:
                    raise error
                match = self._match_route(environ["REQUEST_METHOD"], environ["PATH_INFO"])
            except ServiceError:
                admission.actor = self.access.identify_caller(environ, Role.NONE).actor
                raise
            admission.route, admission.path_parameters, admission.view_parameters = route, parameters, _ = match
            admission.caller = caller = caller or self.access.identify_caller(environ, route.role)
            admission.actor = caller.actor
            caller.authorize_route(route.role, parameters)
            # The body is read for every method: a DELETE that ignored {"version": 2} would delete all versions.
            if route.options is not None:
                encoding = environ.get("HTTP_CONTENT_ENCODING", "identity")
                query, content_type = environ.get("QUERY_STRING", ""), environ.get("CONTENT_TYPE", "")
                admission.body_plan = plan_body(route, query, content_type, encoding)
                self.check_body_size(admission, int(environ.get("CONTENT_LENGTH") or 0))
        except ServiceError as service_error:
            admission.error = service_error
        except Exception as exception:
            write_line("error", {"request_id": admission.request_id} | describe_fault(exception))
            admission.error = _make_internal_error(admission)
        return admission

    def check_body_size(self, admission: Admission, byte_count: int) -> None:
        """Raise if a body of at least `byte_count` bytes has the wrong type, exceeds a limit or can never fit."""
        plan = admission.body_plan
        if byte_count > (0 if plan.unsupported_detail else self._always_admitted_bytes):
            plan.check_size(byte_count, self.context.limits)
            self.ledger.check_fits(Resource.MEMORY, byte_count * plan.memory_factor)
            self.ledger.check_fits(Resource.SPOOL, byte_count)

    def handle(self, admission: Admission, body: RequestBody, budget: RequestBudget) -> Outcome:
        """Parse the body and call the view. Only `Restart` is raised; any error becomes a response."""
        request = None
        try:
            request = build_request(self.context, self.metrics, admission, body, budget)
            response = admission.route.view(request, **admission.view_parameters)
            if response.headers:
                _check_headers(response.headers)
        except Exception as exception:
            if request is None:
                return self.format_failure(admission, exception)
            return self.format_failure(admission, exception, request.resolved_version, request.table)
        if version := response.version:
            response = replace(response, version=None)
        elif not (version := request.resolved_version):
            return Outcome(response)
        return Outcome(response, version.ref, version.fingerprint)

    def format_failure(
        self, admission: Admission, exception: Exception, version: Version | None = None, table: Table | None = None
    ) -> Outcome:
        fault = None
        if isinstance(exception, ServiceError):
            error = exception
        elif isinstance(exception, MemoryError):
            error = UnavailableError("busy", "The server ran out of memory. Retry shortly, or send a smaller request.")
        else:
            error, fault = _make_internal_error(admission), describe_fault(exception)
        response = render_error_page(make_problem_response(error, table), admission.environ)
        # The traceback's frames hold the request's data, in a reference cycle.
        exception.__traceback__ = None
        ref, fingerprint = (version.ref, version.fingerprint) if version else (None, "")
        return Outcome(response, ref, fingerprint, error.code, fault)

    def record(self, admission: Admission, outcome: Outcome, body_bytes: int) -> list[tuple[str, str]]:
        """Count and log a request, and return its response's headers."""
        response = outcome.response
        headers = [("X-Request-Id", admission.request_id), *response.headers]
        if response.content_type:
            headers.append(("Content-Type", response.content_type))
        if response.status not in (204, 304):
            headers.append(("Content-Length", str(body_bytes)))
        if outcome.ref:
            headers += ("Scaler-Ref", outcome.ref), ("Scaler-Fingerprint", outcome.fingerprint)
        # Swagger UI's files are neither counted nor logged.
        if admission.route.operation_id:
            self._count_and_log(admission, outcome)
        return headers

    def record_disconnect(self, admission: Admission) -> None:
        """Count and log a request that was cancelled because its client left."""
        if admission.route.operation_id:
            response = Response(b"", None, CLIENT_CLOSED_REQUEST)
            self._count_and_log(admission, Outcome(response, error_code="client_disconnected"))

    def _count_and_log(self, admission: Admission, outcome: Outcome) -> None:
        environ, route_name, status = admission.environ, admission.route.operation_id, outcome.response.status
        seconds = time.perf_counter() - admission.start_time
        self.metrics.count_request(route_name, status, seconds, outcome.response.counts)
        entry = {
            "request_id": admission.request_id,
            "method": environ["REQUEST_METHOD"],
            "route": route_name,
            "ref": outcome.ref,
            "status": status,
            "ms": int(seconds * 1e6) / 1000,
            "actor": admission.actor,
        }
        if not outcome.ref:
            del entry["ref"]
        if outcome.error_code:
            entry |= {"code": outcome.error_code} | (outcome.fault or {})
        if status == 401:
            entry["client"] = environ.get("REMOTE_ADDR")
            with suppress(KeyError):
                entry["forwarded_for"] = environ["HTTP_X_FORWARDED_FOR"][-200:]
        write_line("error" if status >= 500 else "info", entry)


def _check_headers(headers: Headers) -> None:
    if not all(value.isascii() and value.isprintable() for _, value in headers):
        raise ValueError("A header's value must be printable ASCII.")


def _make_internal_error(admission: Admission) -> InternalError:
    return InternalError(
        "internal_error", f"Internal error. The log has the stack trace, under request id {admission.request_id}."
    )
