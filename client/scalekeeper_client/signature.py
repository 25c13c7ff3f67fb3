"""What the client caches about a numbered version."""

from dataclasses import dataclass, field
from typing import Self

from scalekeeper_client.documents import Version
from scalekeeper_client.layout import Layout


@dataclass(frozen=True)
class Signature:
    """A version's identity and columns. A field that a pickle did not record is None."""

    ref: str
    fingerprint: str | None
    input_names: tuple[str, ...] = field(repr=False)
    output_names: tuple[str, ...] = field(repr=False)
    id: str | None = field(default=None, repr=False)
    outcome: str | None = field(default=None, repr=False)
    kept: tuple[str, ...] = field(default=(), repr=False)
    layout: Layout | None = field(default=None, repr=False)
    categorical_names: frozenset[str] | None = field(default=None, repr=False)

    @classmethod
    def from_version(cls, version: Version) -> Self:
        return cls(
            version["ref"],
            version["fingerprint"],
            tuple(feature["name"] for feature in version["features"]),
            tuple(version["output_names"]),
            version["id"],
            version["target"] if version["label"] is None else version["label"],
            tuple(version["kept"]),
            Layout.from_version(version),
            frozenset(feature["name"] for feature in version["features"] if "categories" in feature),
        )

    @property
    def labeled_names(self) -> tuple[str, ...]:
        """The features, then the label or target."""
        return self.input_names if self.outcome is None else (*self.input_names, self.outcome)
