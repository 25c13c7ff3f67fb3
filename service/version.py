"""A stored version of a scaler, and the ways to name one."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from service.input_schema import Advice, InputSchema
from service.preprocessing.preprocessor import Preprocessor

DEFAULT_ALIAS = "default"
MAX_VERSION_NUMBER = 999_999_999


class Ref(NamedTuple):
    """`loans@3` or `loans@staging`."""

    name: str
    selector: int | str = DEFAULT_ALIAS

    def __str__(self) -> str:
        return f"{self.name}@{self.selector}"


@dataclass(frozen=True, eq=False)
class Version:
    """`options` are the effective fit options. `number` is 0 until the version is stored.

    `prediction` is the JSON document of the prediction parameters that `method=auto` learned. A version that a
    row change made has the number of its `parent`, and shares the parameters of the fit `inherited_fit_uid`.
    """

    uid: str
    name: str
    number: int
    fingerprint: str
    created_at: datetime
    created_by: str
    source: str
    options: Mapping[str, Any]
    schema: InputSchema
    preprocessor: Preprocessor
    n_rows: int
    n_searchable: int
    has_rows: bool
    advice: tuple[Advice, ...]
    prediction: Mapping[str, Any] | None = None
    parent: int | None = None
    inherited_fit_uid: str | None = None

    @property
    def fit_uid(self) -> str:
        """The `uid` of the version whose fit learned the parameters. That version may have been deleted."""
        return self.inherited_fit_uid or self.uid

    @cached_property
    def ref(self) -> str:
        return f"{self.name}@{self.number}"
