"""Evaluate a version's predictions, and compare it with other methods."""

from typing import Any

from marshmallow import Schema, fields, validate

from service.api.examples import APPLICANT, Example
from service.api.fields import ChoiceOption, IntegerOption, ListOption, describe
from service.api.request import RequestContext
from service.api.response import Response, RowCounts, make_json_response
from service.api.route import Routes
from service.api.routes.neighbors import QueryOptions, QueryResultSchema, get_search_options, read_queries
from service.api.routes.predict import PredictionSchema, VotingOptions
from service.api.schemas import RefSchema, Shares
from service.api.serializers import serialize_neighbors, serialize_predictions
from service.errors import ValidationError
from service.neighbors.voting import WEIGHTINGS
from service.operations.compare import ComparedRows, MethodResult, compare
from service.operations.compare_options import DEFAULT_FOLDS, DEFAULT_METHODS, CompareOptions
from service.operations.evaluate import evaluate_rows
from service.operations.predict_settings import PredictOptions, require_outcome
from service.preprocessing.config import METHOD_OPTIONS
from service.role import Role
from service.rows.stored_rows import StoredRows
from service.version import Version

routes = Routes("search")

MAX_FOLDS, MAX_K_VALUES = 1000, 20
SEEN_IN_TRAINING_METADATA = describe("Rows whose features equal those of a stored row.")
NEW_LOANS = {
    "columns": ["income", "history", "verdict"],
    "rows": [[45000, 27, "approved"], [39000, 2, "denied"], [99000, 17, "denied"]],
}
SCORING_DECLARATION = {"takes_table": True, "uses_version": True, "errors": (409,)}


class ScoresSchema(Schema):
    accuracy = fields.Float(allow_none=True)
    balanced_accuracy = fields.Float(allow_none=True)
    rmse = fields.Float(allow_none=True)
    mae = fields.Float(allow_none=True)
    r2 = fields.Float(allow_none=True)


class BaselineSchema(ScoresSchema):
    """The scores of always predicting the most frequent training label, or the mean training target."""

    label = fields.Raw()
    target = fields.Float(allow_none=True)


class ConfusionEntrySchema(Schema):
    actual = fields.Raw(required=True)
    predicted = fields.Raw(required=True)
    count = fields.Integer(required=True)


class EvaluationSchema(RefSchema, ScoresSchema):
    """The accuracies and `confusion` for a label, or `rmse`, `mae` and `r2` for a target."""

    brier_skill = fields.Float(
        allow_none=True, metadata=describe("1 - Brier score / that of the training class shares.")
    )
    roc_auc = fields.Float(allow_none=True, metadata=describe("For a label with two classes."))
    coverage = fields.Float(allow_none=True, metadata=describe("With `interval`: the fraction of targets inside it."))
    k = fields.Integer(required=True, allow_none=True, metadata=describe("Null under a `radius` alone."))
    n_scored = fields.Integer(required=True)
    n_skipped = fields.Integer(required=True, metadata=describe("Incomplete or unlabeled rows, which are left out."))
    n_unpredicted = fields.Integer(
        required=True, metadata=describe("Scored rows with no neighbor: wrong for a label, left out for a target.")
    )
    seen_in_training = fields.Integer(required=True, metadata=SEEN_IN_TRAINING_METADATA)
    unseen_labels = fields.List(fields.Raw(), required=True)
    confusion = fields.List(fields.Nested(ConfusionEntrySchema))
    baseline = fields.Nested(BaselineSchema, required=True)


@routes.add(
    "evaluate",
    "POST",
    "/v1/scalers/{ref}/evaluate",
    Role.READ,
    options=VotingOptions,
    response=EvaluationSchema,
    examples=[Example("Three new loans", NEW_LOANS)],
    **SCORING_DECLARATION,
)
def evaluate_predictions(request: RequestContext) -> Response:
    """Score predictions against rows whose label or target is known

    Incomplete and unlabeled rows are left out. Rows that are `seen_in_training` inflate the score, except under `ids`:
    a stored row is scored without itself and the rows that are identical to it.
    """
    stored_rows, options = request.get_stored_rows(), get_search_options(request)
    outcome_name = require_outcome(request.version)
    query_input = read_queries(request, stored_rows, options, with_outcome=True)
    queries, batch, counts = query_input.queries, query_input.batch, query_input.counts
    if queries.own_rows is None:
        actual = batch and batch.outcome
    else:
        actual = stored_rows.take(outcome_name, queries.own_rows, request.budget, repeats=False)
    predict_options = PredictOptions.from_request(request.options)
    scores = evaluate_rows(stored_rows, queries, actual, options, predict_options, request.budget)
    return make_json_response({"ref": request.version.ref} | scores).with_counts(counts)


class ComparisonOptions(QueryOptions):
    class Meta:
        exclude = ("radius", "where", "importance")

    k = ListOption(  # type: ignore[assignment]
        IntegerOption(validate=validate.Range(min=1)),
        validate=validate.Length(max=MAX_K_VALUES),
        metadata=describe("Neighbors for each row, or a list to try. By default 5, or what `auto` learns.")
        | {"type": ["integer", "array"]},
    )
    weights = ChoiceOption(
        WEIGHTINGS, metadata=describe("As in predict. By default `uniform`, or `softmax` for `auto`.")
    )
    methods = ListOption(
        ChoiceOption(METHOD_OPTIONS),
        metadata=describe("The methods to try, each as a refit with that `method` would apply it.", DEFAULT_METHODS),
    )
    folds = IntegerOption(
        validate=validate.Range(2, MAX_FOLDS),
        metadata=describe("Cross-validation folds. The default is capped at the distinct rows.", DEFAULT_FOLDS),
    )
    seed = IntegerOption(validate=validate.Range(0, 2**32 - 1), metadata=describe("Seeds the folds and the sample.", 0))
    sample = IntegerOption(
        validate=validate.Range(1, 10**9),
        metadata=describe("The maximum number of rows to score. By default 200 to 5,000, by the table's size."),
    )
    ablate = fields.Boolean(metadata=describe("Add the score without each feature.", False))


class ComparedMethodSchema(Schema):
    method = fields.String(required=True)
    k = fields.Integer(required=True)
    current = fields.Boolean(required=True, metadata=describe("Whether its distances equal this version's."))
    weights = fields.Dict(values=fields.Float(), required=True, allow_none=True)
    shares = Shares(required=True, allow_none=True)
    overlap = fields.Float(
        required=True, allow_none=True, metadata=describe("The mean fraction of neighbors shared with this version.")
    )
    score = fields.Float(required=True, allow_none=True, metadata=describe("The `metric`, on held-out rows."))
    problem = fields.String(required=True, allow_none=True, metadata=describe("Why the method cannot be applied."))
    ablation = fields.Dict(
        values=fields.Float(allow_none=True), allow_none=True, metadata=describe("The score without each feature.")
    )
    ablation_baseline = fields.Float(allow_none=True, metadata=describe("The same rows' score with every feature."))
    results = fields.List(fields.Nested(QueryResultSchema))
    predictions = fields.List(fields.Nested(PredictionSchema))


class ComparisonSchema(RefSchema):
    methods = fields.List(
        fields.Nested(ComparedMethodSchema), required=True, metadata=describe("One for each method and each `k`.")
    )
    k = fields.Integer(required=True, metadata=describe("The first `k` of the request, or the default."))
    metric = fields.String(required=True, allow_none=True, metadata=describe("`accuracy`, `r2`, or null."))
    folds = fields.Integer(required=True, allow_none=True)
    n_scored = fields.Integer(required=True, metadata=describe("The rows behind `score`."))
    n_compared = fields.Integer(required=True, metadata=describe("The rows behind `overlap`."))
    sampled = fields.Boolean(required=True)
    n_ablated = fields.Integer(metadata=describe("The rows behind `ablation`."))


@routes.add(
    "compare",
    "POST",
    "/v1/scalers/{ref}/compare",
    Role.READ,
    options=ComparisonOptions,
    response=ComparisonSchema,
    examples=[
        Example("Raw units against standardized", APPLICANT | {"methods": ["none", "standard"]}),
        Example("The score without each feature", {"methods": ["standard"], "k": 3, "ablate": True}),
    ],
    **SCORING_DECLARATION,
)
def compare_methods(request: RequestContext) -> Response:
    """Show what other scaling methods would change

    `score` is cross-validated: each fold fits on its own training part, and identical rows share a fold. A large table
    is scored on a seeded sample. With rows, each method also returns their neighbors and predictions.
    """
    version, stored_rows = request.version, request.get_stored_rows()
    option_names = request.options.keys() & {"methods", "k", "weights", "folds", "seed", "sample", "ablate"}
    options = CompareOptions(**{name: request.options[name] for name in option_names})
    rows, counts = _read_compared_rows(request, stored_rows)
    comparison = compare(stored_rows, options, request.budget, rows)
    document = {
        "ref": version.ref,
        "methods": [_serialize_method(result, version, ablate=options.ablate) for result in comparison.methods],
        "k": comparison.k,
        "metric": comparison.metric,
        "folds": comparison.folds,
        "n_scored": comparison.n_scored,
        "n_compared": comparison.n_compared,
        "sampled": comparison.sampled,
    }
    if options.ablate:
        document["n_ablated"] = comparison.n_ablated
    return make_json_response(document).with_counts(counts)


def _read_compared_rows(
    request: RequestContext, stored_rows: StoredRows
) -> tuple[ComparedRows | None, RowCounts | None]:
    options = get_search_options(request)
    if request.table is None and "ids" not in request.options:
        if options.ignore_missing:
            detail = "`missing=ignore` applies to the rows or `ids` of the request, and it has none. Remove it."
            raise ValidationError("ignored_option", detail)
        return None, None
    query_input = read_queries(request, stored_rows, options)
    queries, batch = query_input.queries, query_input.batch
    categories = dict(batch.categories) if batch else {}
    for feature in request.version.preprocessor.features:
        if feature.vocabulary is not None and queries.own_rows is not None:
            categories[feature.name] = stored_rows.take(feature.name, queries.own_rows, request.budget, repeats=False)
    return ComparedRows(queries, categories, options.ignore_missing), query_input.counts


def _serialize_method(result: MethodResult, version: Version, *, ablate: bool) -> dict[str, Any]:
    document: dict[str, Any] = {
        "method": result.method,
        "k": result.k,
        "current": result.current,
        "weights": result.weights,
        "shares": result.shares,
        "overlap": result.overlap,
        "score": result.score,
        "problem": result.problem,
    }
    if ablate:
        document |= {"ablation": result.ablation, "ablation_baseline": result.ablation_baseline}
    if result.neighbors is not None:
        neighbor_lists = serialize_neighbors(result.neighbors, version.preprocessor.input_names)
        document["results"] = [{"neighbors": neighbors} for neighbors in neighbor_lists]
    if result.predictions is not None:
        document["predictions"] = serialize_predictions(result.predictions)
    return document
