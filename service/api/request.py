"""The immutable request that a view receives."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct

from service.api.admission import Admission
from service.api.body import Body, RequestBody, read_body
from service.api.caller import Caller
from service.api.metrics import Metrics
from service.api.negotiation import negotiate_format
from service.api.options import OptionValues
from service.api.refs import parse_ref
from service.api.route import Route
from service.api.schemas import CSV_OPTION_NAMES
from service.errors import ValidationError
from service.operations.context import ServiceContext
from service.resources.budget import HEAVY_BODY_BYTES, RequestBudget
from service.role import Role
from service.rows.stored_rows import StoredRows
from service.tables import CSV_FORMATS, Batch, CsvOptions, Format, Table, Upload, bind_batch, decode_table
from service.version import Version

DEFAULT_CSV_OPTIONS = CsvOptions()
# JSON of this size cannot decode to a large table, so it skips the accounting.
TINY_BODY_BYTES = 1024


class RequestContext(Struct, frozen=True):
    """An authorized request, with its options loaded, its version resolved and its table decoded.

    `options` has no defaults filled in. `json_columns` is the `columns` of a JSON body, if it has one.
    """

    context: ServiceContext
    metrics: Metrics
    route: Route
    path_parameters: Mapping[str, str]
    environ: Mapping[str, Any]
    caller: Caller
    budget: RequestBudget
    options: OptionValues
    resolved_version: Version | None
    table: Table | None
    json_columns: Sequence[Any]

    @property
    def role(self) -> Role:
        return self.caller.role

    @property
    def actor(self) -> str:
        return self.caller.actor

    @property
    def version(self) -> Version:
        assert self.resolved_version is not None, f"{self.route.operation_id} does not declare uses_version"
        return self.resolved_version

    def get_stored_rows(self) -> StoredRows:
        return self.context.get_rows(self.version, self.budget)

    def require_table(self) -> Table:
        if self.table is None:
            raise ValidationError(
                "no_rows", 'The request has no rows. Send {"rows": [...]} as JSON, or a CSV, Arrow or Parquet table.'
            )
        return self.table

    def bind_batch(self, *, optional: Collection[str] = (), with_outcome: bool = False) -> Batch:
        """Bind the table to the version's input schema. A table can be bound only once."""
        table, schema = self.require_table(), self.version.schema
        return bind_batch(table, schema, self.budget.limits, optional=optional, with_outcome=with_outcome)

    def negotiate_format(self, default: Format = Format.JSON) -> Format:
        return negotiate_format(self.environ.get("HTTP_ACCEPT", "*/*"), default)


def build_request(
    context: ServiceContext, metrics: Metrics, admission: Admission, source: RequestBody, budget: RequestBudget
) -> RequestContext:
    """Parse an admitted request, and authorize the scalers that its options name."""
    route, path_parameters, plan = admission.route, admission.path_parameters, admission.body_plan
    if source.size > TINY_BODY_BYTES or plan.format is not Format.JSON:
        if route.uses_version and source.size >= HEAVY_BODY_BYTES:
            # Before the request queues: an unknown ref is a quick 404, and the worker holds the version for an outage.
            context.versions.get(parse_ref(path_parameters["ref"]))
        budget.reserve_body(source.size, plan.memory_factor, is_arrow=plan.format in (Format.ARROW, Format.ARROW_FILE))
    body = read_body(route, plan, source, budget)
    admission.caller.authorize_options(body.options)
    version = context.versions.get(parse_ref(path_parameters["ref"])) if route.uses_version else None
    table = None
    if body.content is not None:
        upload = Upload(body.format, body.content, _get_csv_options(body, route))
        table = decode_table(upload, budget.limits, version.schema if version else None)
    json_columns = body.content.get("columns") or () if isinstance(body.content, dict) else ()
    return RequestContext(
        context,
        metrics,
        route,
        path_parameters,
        admission.environ,
        admission.caller,
        budget,
        body.options,
        version,
        table,
        json_columns,
    )


def _get_csv_options(body: Body, route: Route) -> CsvOptions:
    if not body.charset and CSV_OPTION_NAMES.isdisjoint(body.options):
        return DEFAULT_CSV_OPTIONS
    options = {name: value for name, value in body.options.items() if name in CSV_OPTION_NAMES}
    # A fit looks for totals in every format.
    if options and body.format not in CSV_FORMATS and (route.uses_version or options.keys() != {"totals"}):
        raise ValidationError(
            "ignored_option", f"`{min(options)}` applies only to CSV, and the table is {body.format}. Remove it."
        )
    if body.charset:
        options.setdefault("charset", body.charset)
    return CsvOptions(**options)
