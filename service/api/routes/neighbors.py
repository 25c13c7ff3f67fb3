"""Nearest neighbors, and the query options that the other searches share."""

from marshmallow import Schema, fields, validate
from msgspec import Struct

from service.api.examples import APPLICANT, Example
from service.api.fields import (
    NON_NEGATIVE,
    CellListOption,
    ChoiceOption,
    DictOption,
    FloatOption,
    ImportanceOption,
    IntegerOption,
    StringOption,
    describe,
)
from service.api.request import RequestContext
from service.api.response import Response, RowCounts, make_response
from service.api.route import TABLE_MEDIA_TYPES, Routes
from service.api.schemas import CellCountsSchema, RefSchema, Shares, TableOptions, TableResponseOptions
from service.api.serializers import Columns, tabulate_neighbors, write_search_response
from service.errors import ValidationError
from service.input_schema import Dialect
from service.operations.neighbors import find_neighbors
from service.operations.queries import Queries, get_optional_features, get_stored_queries
from service.operations.search import SearchOptions
from service.operations.transform import count_cells
from service.preprocessing.counts import CellCounts
from service.role import Role
from service.rows.stored_rows import StoredRows
from service.tables import Batch, Format, write_columns

routes = Routes("search")

IMPORTANCE_METADATA = describe("Multiplies weights for this request. 0 ignores a feature, which rows may then omit.")
MISSING_METADATA = describe("`ignore` leaves each row's missing features out of its distances.", "keep")


class QueryInput(Struct, frozen=True):
    """The queries of a request. `batch` is None, and no cell is counted, if they came as `ids`."""

    queries: Queries
    batch: Batch | None = None
    cells: CellCounts = CellCounts({}, {}, {})

    @property
    def counts(self) -> RowCounts | None:
        """What the request adds to the metrics."""
        if self.batch is None:
            return None
        return RowCounts(len(self.queries.matrix), self.cells.out_of_range, self.cells.missing)


class QueryOptions(TableOptions):
    k = IntegerOption(
        validate=validate.Range(min=1),
        metadata=describe("Neighbors for each row. By default 5, or all within `radius`."),
    )
    ids = CellListOption(metadata=describe("In place of rows: stored rows, by id or else by row number."))
    radius = FloatOption(validate=NON_NEGATIVE, metadata=describe("Only neighbors at this distance or less."))
    where = DictOption(
        keys=StringOption(),
        values=fields.Raw(allow_none=True),
        metadata=describe(
            "Only rows that meet a condition on each named stored column: a value, a list, or an object of `in`, "
            "`not_in`, `gt`, `gte`, `lt` and `lte`."
        ),
    )
    importance = ImportanceOption(metadata=IMPORTANCE_METADATA)
    missing = ChoiceOption(("keep", "ignore"), metadata=MISSING_METADATA)


class NeighborsOptions(QueryOptions, TableResponseOptions):
    explain = fields.Boolean(metadata=describe("Add each feature's share of the squared distance.", False))
    include_values = fields.Boolean(metadata=describe("Add the stored row.", False))


class NeighborSchema(Schema):
    row = fields.Integer(required=True, metadata=describe("The row number in the training table, from 0."))
    distance = fields.Float(required=True)
    id = fields.Raw()
    label = fields.Raw()
    target = fields.Float(allow_none=True)
    shares = Shares()
    values = fields.Dict(metadata=describe("The stored row."))


class QueryResultSchema(Schema):
    neighbors = fields.List(fields.Nested(NeighborSchema), required=True)


class NeighborsSchema(RefSchema, CellCountsSchema):
    results = fields.List(fields.Nested(QueryResultSchema), required=True, metadata=describe("One for each query."))


@routes.add(
    "neighbors",
    "POST",
    "/v1/scalers/{ref}/neighbors",
    Role.READ,
    options=NeighborsOptions,
    takes_table=True,
    uses_version=True,
    response=NeighborsSchema,
    media_types=TABLE_MEDIA_TYPES,
    errors=(409,),
    examples=[
        Example("One applicant", APPLICANT),
        Example("Two neighbors, explained", APPLICANT | {"k": 2, "explain": True}),
        Example("Of a stored row, within a city", {"ids": ["A4"], "k": 1, "where": {"city": ["Oslo"]}}),
        Example("As CSV, by `Accept`", "income,history\n45000,27\n", headers={"Accept": "text/csv"}),
    ],
)
def search_neighbors(request: RequestContext) -> Response:
    """Find each row's nearest training rows

    The search is exact: rows rank by distance in float64, then by the lower `row`. `Accept` may ask for a table with
    one line for each neighbor.
    """
    version, stored_rows, options = request.version, request.get_stored_rows(), get_search_options(request)
    query_input = read_queries(request, stored_rows, options)
    found = find_neighbors(
        stored_rows,
        query_input.queries,
        options,
        request.budget,
        explain=request.options.get("explain", False),
        include_values=request.options.get("include_values", False),
    )
    if (response_format := request.negotiate_format()) is not Format.JSON:
        columns = tabulate_neighbors(found, version.preprocessor.input_names)
        return make_table_response(request, columns, response_format, query_input.batch).with_counts(query_input.counts)
    body = write_search_response(version.ref, found, version.preprocessor.input_names, query_input.cells)
    return Response(body, counts=query_input.counts)


def get_search_options(request: RequestContext) -> SearchOptions:
    return SearchOptions.from_request(request.options)


def read_queries(
    request: RequestContext, stored_rows: StoredRows, options: SearchOptions, *, with_outcome: bool = False
) -> QueryInput:
    """Read the queries from `ids` or from the table."""
    if "ids" in request.options:
        if request.table is not None:
            raise ValidationError("conflicting_option", "The request has both `ids` and rows. Send one of them.")
        return QueryInput(get_stored_queries(stored_rows, request.options["ids"], request.budget))
    preprocessor = request.version.preprocessor
    optional = get_optional_features(preprocessor, options.importance, ignore_missing=options.ignore_missing)
    batch = request.bind_batch(optional=optional, with_outcome=with_outcome)
    preprocessor.encode_categories(batch.matrix, batch.categories)
    cells = count_cells(request.version, batch.matrix, () if options.ignore_missing else batch.absent)
    return QueryInput(Queries(batch.matrix), batch, cells)


def make_table_response(
    request: RequestContext, columns: Columns, response_format: Format, batch: Batch | None = None
) -> Response:
    """Encode `columns`. A CSV response uses the dialect of `batch`."""
    dialect = batch.dialect if batch else Dialect()
    escape_formulas = request.options.get("escape_formulas", True)
    body = write_columns(columns, response_format, dialect=dialect, escape_formulas=escape_formulas)
    return make_response(body, response_format)
