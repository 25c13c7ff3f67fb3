"""Split a request's body into a table and options."""

import io
from collections.abc import Mapping
from copy import replace
from typing import Any, Protocol

from msgspec import Struct
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.formparser import MultiPartParser
from werkzeug.http import parse_options_header

from service.api.fields import Options
from service.api.options import OptionSet, OptionValues, load_document, load_pairs, load_query, merge_options
from service.api.route import Route
from service.arrays import ByteBuffer
from service.caches import bounded_cache
from service.errors import LimitExceededError, ParseError, UnsupportedMediaTypeError, ValidationError
from service.limits import MIB, Limits
from service.resources.budget import RequestBudget
from service.tables import CSV_FORMATS, MEDIA_TYPES, Format, find_format, parse_json, parse_json_table, split_envelope

MULTIPART = "multipart/form-data"
JSON_FORMATS = (Format.JSON, Format.JSON_LINES)
BINARY_FORMATS = (Format.ARROW, Format.ARROW_FILE, Format.PARQUET)
MEMORY_FACTORS: dict[str, int] = {MULTIPART: 3} | dict.fromkeys(BINARY_FORMATS, 1)
MAX_MEMORY_FACTOR = max(MEMORY_FACTORS.values())
MAX_FORM_FIELD_BYTES = 4 * MIB
MAX_FORM_PARTS = 10_000
PER_COLUMN_OPTIONS = {"features", "keep", "drop", "per_feature", "importance", "where", "na_values", "tags"}
USAGE_HINT = (
    "With curl, send a file by -F file=@train.csv or -H 'Content-Type: text/csv' --data-binary @train.csv, and JSON "
    f"by -H 'Content-Type: application/json' -d '{{...}}'. The types read are {', '.join(Format)} and {MULTIPART}."
)


class Body(Struct, frozen=True):
    """`content` is the table, as bytes or as parsed JSON, or None if the request has no table."""

    options: OptionValues
    format: Format = Format.JSON
    content: Any = None
    charset: str | None = None


class RequestBody(Protocol):
    """A body that has been received whole."""

    size: int

    def read(self) -> ByteBuffer: ...


class ReceivedBody:
    def __init__(self, content: ByteBuffer) -> None:
        self.size, self._content = len(content), content

    def read(self) -> ByteBuffer:
        """Return the only reference, so that the decoder can free the bytes."""
        content, self._content = self._content, b""
        return content


class BodyPlan(Struct, frozen=True):
    """How to read a request. `format` is None for a form. A body of any size is rejected for `unsupported_detail`."""

    query_options: OptionValues
    format: Format | None = Format.JSON
    parameters: Mapping[str, str] = {}
    # The least memory that parsing takes, for each byte of the body.
    memory_factor: int = 1
    unsupported_detail: str = ""

    def check_size(self, byte_count: int, limits: Limits) -> None:
        if self.unsupported_detail:
            raise UnsupportedMediaTypeError("unsupported_media_type", self.unsupported_detail)
        limits.check("json_bytes" if self.format in JSON_FORMATS else "body_bytes", byte_count, "bytes in the body")


NO_BODY_PLAN = BodyPlan({})


@bounded_cache
def plan_body(route: Route, query: str, content_type: str, encoding: str) -> BodyPlan:
    """Load the query's options and interpret the body's headers, so that an error needs no upload."""
    assert route.options is not None
    media_type, parameters = parse_options_header(content_type)
    media_type = media_type.lower()
    format = MEDIA_TYPES.get(media_type)
    option_set = OptionSet(route.options, may_be_csv=media_type in (*CSV_FORMATS, MULTIPART))
    options = load_query(option_set, query) if query else {}
    if encoding.lower() != "identity":
        detail = f"The Content-Encoding is {encoding[:40]!r}. Send the body uncompressed."
    elif not (format is Format.JSON or media_type == MULTIPART or (format and route.takes_table)):
        actual = f"is {media_type[:100]!r}" if media_type else "is missing"
        detail = f"The Content-Type {actual}, which this request does not accept. {USAGE_HINT}"
    else:
        detail = ""
    return BodyPlan(options, format, parameters, MEMORY_FACTORS.get(format or media_type, 2), detail)


def read_body(route: Route, plan: BodyPlan, source: RequestBody, budget: RequestBudget) -> Body:
    """Read the table, and the options of both the query string and the body."""
    if not source.size or route.options is None:
        return Body(plan.query_options)
    if plan.format in CSV_FORMATS:
        # Only this decoder reads a mapped body in place.
        return Body(plan.query_options, plan.format, source.read(), plan.parameters.get("charset"))
    if plan.format is None:
        boundary = plan.parameters.get("boundary", "")
        body = _read_form(source.read()[:], boundary, route.options, budget, route.takes_table)
    else:
        charset = plan.parameters.get("charset")
        body = _split_body(plan.format, source.read()[:], charset, route.options, budget, route.takes_table)
    if not plan.query_options:
        return body
    options = merge_options(plan.query_options, body.options) if body.options else plan.query_options
    return replace(body, options=options)


def _split_body(
    format: Format, content: bytes, charset: str | None, schema: Options, budget: RequestBudget, takes_table: bool
) -> Body:
    if format is not Format.JSON:
        return Body({}, format, content, charset)
    if takes_table:
        table, options = split_envelope(parse_json_table(content, budget.limits), schema.fields)
        if not options:
            return Body(options, format, table)
        if len(content) > budget.limits.columns:
            _check_option_sizes(options, budget)
        hint = ' If this is a row, wrap it: {"rows": [{...}]}.' if table is None else ""
        return Body(load_document(OptionSet(schema, hint=hint), options), format, table)
    if not isinstance(document := parse_json(content, budget.limits), dict):
        raise ValidationError(
            "invalid_option",
            f"The body must be a JSON object of options. Valid options: {', '.join(schema.fields) or 'none'}.",
        )
    return Body(load_document(OptionSet(schema), document))


def _check_option_sizes(options: Mapping[str, Any], budget: RequestBudget) -> None:
    """Checking an option costs time for each column that it names, so count them first."""
    statistics = options.get("statistics")
    named = {key: options[key] for key in options.keys() & PER_COLUMN_OPTIONS}
    for key, value in (named | {"statistics": isinstance(statistics, dict) and statistics.get("features")}).items():
        if isinstance(value, list | dict):
            budget.limits.check("columns", len(value), f"entries in `{key}`")


def _read_form(content: bytes, boundary: str, schema: Options, budget: RequestBudget, takes_table: bool) -> Body:
    # Files stay in memory: werkzeug would spill training rows into the temporary directory.
    parser = MultiPartParser(
        stream_factory=lambda *_, **__: io.BytesIO(),
        max_form_memory_size=MAX_FORM_FIELD_BYTES,
        max_form_parts=MAX_FORM_PARTS,
    )
    try:
        form, files = parser.parse(io.BytesIO(content), boundary.encode("ascii"), len(content))
    except RequestEntityTooLarge:
        raise LimitExceededError(
            "over_limit",
            f"A form may have {MAX_FORM_PARTS:,} fields of 4 MiB. Send a table as a file: -F file=@train.csv.",
        ) from None
    except ValueError:
        raise ParseError(
            "unreadable_request", f"The body is not a whole multipart form with the declared boundary. {USAGE_HINT}"
        ) from None
    uploads = [file for _, file in files.items(multi=True)]
    if len(uploads) > takes_table or "file" in form:
        raise ValidationError(
            "invalid_form",
            f"The form has {len(uploads)} files, and this request takes {'one' if takes_table else 'none'}. "
            "With curl, mind the @ in -F file=@train.csv.",
        )
    if not uploads:
        return Body(load_pairs(OptionSet(schema), form.items(multi=True)))
    (file,) = uploads
    format = find_format(file.filename or "") or MEDIA_TYPES.get(file.mimetype)
    if format is None:
        raise UnsupportedMediaTypeError(
            "unsupported_media_type",
            f"The extension of {(file.filename or '')[:100]!r} is not .csv, .tsv, .json, .jsonl, .parquet or .arrow. "
            "Save it as one of those, or name its type: curl -F 'file=@train.dat;type=text/csv'.",
        )
    options = load_pairs(OptionSet(schema, may_be_csv=format in CSV_FORMATS), form.items(multi=True))
    content = file.stream.getvalue()  # type: ignore[attr-defined]
    if format in JSON_FORMATS:
        budget.limits.check("json_bytes", len(content), "bytes in the JSON file")
    body = _split_body(format, content, file.mimetype_params.get("charset"), schema, budget, takes_table)
    return replace(body, options=merge_options(options, body.options))
