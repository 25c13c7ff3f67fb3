"""An authenticated caller, and the checks of its role and scope."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from service.errors import ForbiddenError
from service.messages import format_list, format_value
from service.role import Role
from service.version import Ref


class Caller(Struct, frozen=True):
    """`actor` is the name in history and logs. `scope` has glob patterns of scaler names, or is None for all."""

    role: Role
    actor: str
    scope: tuple[str, ...] | None = None

    def can_access(self, scaler_name: str) -> bool:
        return self.scope is None or any(fnmatchcase(scaler_name, pattern) for pattern in self.scope)

    def authorize_route(self, required_role: Role, path_parameters: Mapping[str, str]) -> None:
        if self.role < required_role:
            raise ForbiddenError(
                "role_too_low", f"The request requires the role `{required_role}`, and the token has `{self.role}`."
            )
        if self.scope is not None:
            for parameter in path_parameters.keys() & {"name", "ref"}:
                self.authorize_scaler(path_parameters[parameter].partition("@")[0])

    def authorize_options(self, options: Mapping[str, Any]) -> None:
        """Check every option that names a version, such as `statistics_from`."""
        if self.scope is not None:
            for value in options.values():
                if isinstance(value, Ref):
                    self.authorize_scaler(value.name)

    def authorize_scaler(self, scaler_name: str) -> None:
        """Check the name alone, so that the error does not reveal whether the scaler exists."""
        if not self.can_access(scaler_name):
            raise ForbiddenError(
                "scaler_forbidden",
                f"The scaler {format_value(scaler_name)} matches none of the token's patterns: "
                f"{format_list(self.scope or ())}.",
            )
