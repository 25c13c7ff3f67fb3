"""The result of a transform or an inverse transform, and the input columns that it replaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import pyarrow as pa
from msgspec import Struct

from service.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class OutputGroup:
    """The columns `outputs` of a result, called `names`, replace the bound features `inputs`.

    It hashes by identity, since every response looks up its layout by the groups.
    """

    inputs: range
    outputs: range
    names: tuple[str, ...]


class Outputs(Struct, frozen=True):
    """`values` is (rows, outputs). `groups` is None if output i replaces feature i, under the same name.

    `decoded` has, by output index, the columns that hold categories or dates; their entries in `values` are unused.
    """

    values: FloatArray
    groups: tuple[OutputGroup, ...] | None = None
    decoded: Mapping[int, pa.Array] = MappingProxyType({})
