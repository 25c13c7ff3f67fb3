"""Steps that run on a block give the bits of their formula, for a row alone and in a batch."""

import numpy as np
import pytest

from service.preprocessing.steps.log import Log
from service.preprocessing.steps.power import BoxCox, YeoJohnson

EDGES = [0.0, -0.0, 5e-324, -5e-324, 1.0, -1.0, 1e300, -1e300, np.nan]
EXPONENTS = [-7.5, -0.3, 0.0, 1e-12, 0.4, 1.0, 2.0, 2.6, 31.0]
GROUPS = {
    "log": [Log("log")] * 3,
    "log and log1p": [Log("log"), Log("log1p")],
    **{
        f"{power.name}, {name}": [power(exponent, flag) for exponent in exponents for flag in flags]
        for power in (BoxCox, YeoJohnson)
        for name, exponents, flags in (
            ("usual", [-0.3, 0.4, 2.6], [False]),
            ("zero exponent", EXPONENTS, [False]),
            ("asymptote", EXPONENTS, [False, True]),
        )
    },
}


def get_bits(values):
    return np.where(np.isnan(values), np.nan, values).tobytes()


@pytest.mark.parametrize("steps", GROUPS.values(), ids=GROUPS)
def test_stack_gives_bits_of_formula(steps):
    random = np.random.default_rng(0)
    block = random.normal(size=(300, len(steps))) * 10 ** random.uniform(-6, 6, (300, len(steps)))
    block[: len(EDGES)] = np.c_[EDGES]
    expected = get_bits(np.column_stack([step.transform(block[:, j]) for j, step in enumerate(steps)]))
    apply = type(steps[0]).stack(steps)
    for layout in (block, np.asfortranarray(block), np.hstack([block, block])[:, : len(steps)]):
        assert get_bits(apply(layout)) == expected
    assert get_bits(np.vstack([apply(row[None]) for row in block])) == expected
