"""The options of a prediction, and the version's frozen parameters that complete them."""

from collections.abc import Mapping
from typing import Any, Self
from weakref import WeakKeyDictionary

from msgspec import Struct

from service.errors import ValidationError
from service.learning.additive import MAX_CLASSES
from service.learning.model import PredictionModel, PredictionSettings
from service.neighbors.voting import SOFTMAX, UNIFORM
from service.operations.search import DEFAULT_K, choose_k
from service.resources.budget import RequestBudget
from service.version import Version

_models: WeakKeyDictionary[Version, PredictionModel] = WeakKeyDictionary()


class PredictOptions(Struct, frozen=True):
    """`weights` and `adjust` are the version's defaults where they are None. `interval` is a coverage."""

    weights: str | None = None
    adjust: bool | None = None
    interval: float | None = None
    explain: bool = False
    include_values: bool = False

    @classmethod
    def from_request(cls, options: Mapping[str, Any]) -> Self:
        return cls(
            options.get("weights"),
            options.get("adjust"),
            options.get("interval"),
            options.get("explain", False),
            options.get("include_values", False),
        )


def get_prediction_model(version: Version) -> PredictionModel | None:
    if (document := version.prediction) is None:
        return None
    if (model := _models.get(version)) is None:
        model = _models[version] = PredictionModel.from_document(document)
    return model


def require_outcome(version: Version) -> str:
    """Return the name of the label or the target."""
    if (outcome := version.schema.outcome) is None:
        raise ValidationError(
            "no_label",
            f"{version.ref} has neither a label nor a target, so there is nothing to predict. "
            "Fit a version with label=COLUMN for classes, or target=COLUMN for numbers.",
        )
    return outcome


def resolve_settings(
    version: Version, k: int | None, options: PredictOptions, budget: RequestBudget
) -> PredictionSettings:
    """Check the options against `version`, and fill in its defaults."""
    require_outcome(version)
    model = get_prediction_model(version)
    defaults = model.defaults if model else PredictionSettings(DEFAULT_K, UNIFORM, adjust=False)
    weights, adjust = options.weights or defaults.weights, defaults.adjust if options.adjust is None else options.adjust
    if model is None and (adjust or weights == SOFTMAX):
        raise ValidationError(
            "not_learned",
            f"`{'adjust=true' if adjust else 'weights=softmax'}` needs parameters that `method=auto` learns, and "
            f"{version.ref} has none. Remove the option, or refit with `method=auto`.",
        )
    if adjust and model and model.adjustment is None:
        detail = (
            f"`adjust=true` needs a label with at most {MAX_CLASSES} classes, and {version.ref} was fitted to more."
        )
        raise ValidationError("not_learned", f"{detail} Remove the option.")
    if options.interval is not None and version.schema.target is None:
        detail = f"`interval` applies only to a target, and {version.ref} has a label. Remove it, and read `votes`."
        raise ValidationError("ignored_option", detail)
    if options.include_values and not options.explain:
        raise ValidationError("ignored_option", "`include_values` applies only with `explain=true`. Add it.")
    return PredictionSettings(choose_k(version, k, budget, defaults.k), weights, adjust)
