"""The size that a Parquet file's page headers declare."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.errors import LimitExceededError
from service.limits import Limits
from service.tables.formats.parquet_pages import check_pages
from tests.tables.uploads import make_parquet

# The types, sizes and value count of a data page: 10 plain values in 80 bytes, with no content.
PAGE_FIELDS = b"\x15\x00\x15\xa0\x01\x15\x00\x2c\x15\x14\x15\x00\x00"


def build_file(page_header):
    """Return a file of one column chunk with 10 values, whose footer has only the fields that locate it."""
    footer = b"\x49\x1c\x19\x1c\x3c\x56\x14\x26\x02\x26\x08\x00\x00\x26\x14\x00\x00"
    return b"PAR1" + page_header + footer + len(footer).to_bytes(4, "little") + b"PAR1"


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_check_pages_counts_cells_and_bytes_of_all_row_groups(version):
    data = pa.table({f"x{index}": np.arange(20_000.0) for index in range(20)})
    options = {"row_group_size": 1000, "use_dictionary": False, "compression": "zstd", "data_page_version": version}
    content = make_parquet(data, **options).content
    assert pq.read_metadata(pa.BufferReader(content)).num_row_groups == 20
    byte_count, encodings = check_pages(content, [8] * 20, Limits(cells=400_000))
    assert 8 * 400_000 <= byte_count < 8.1 * 400_000 and encodings == [1] * 20
    for limits in (Limits(cells=399_999), Limits(decoded_bytes=byte_count - 1)):
        with pytest.raises(LimitExceededError):
            check_pages(content, [8] * 20, limits)


def test_check_pages_skips_unknown_fields():
    unknown = b"\x41" + b"\x17" + bytes(8) + b"\x18\x02ab" + b"\x19\x29\x11\x01\x1c\x13\x05\x00" + b"\x05\xc8\x01\x02"
    assert check_pages(build_file(PAGE_FIELDS + unknown + b"\0"), [200], Limits()) == (2000, [1])


def test_check_pages_rejects_size_past_64_bits():
    with pytest.raises(LimitExceededError):
        check_pages(build_file(PAGE_FIELDS.replace(b"\xa0\x01", b"\x80" * 9 + b"\x7f") + b"\0"), [8], Limits())


@pytest.mark.parametrize(
    ("extra_fields", "message"),
    [
        (b"\x06\x04\x02", "repeated"),
        (b"\x05\x84\x80\x08\x02", "invalid number"),
        (b"\x4c" + b"\x1c" * 100, "nested too deeply"),
        (b"\x48\xff\xff\x03", "past the end"),
        (b"\x49\xf7" + b"\xff" * 9 + b"\x01", "past the end"),
        (b"\x46" + b"\xff" * 11, "too long"),
        (b"\x4f", "unknown type"),
    ],
)
def test_check_pages_rejects_damaged_header(extra_fields, message):
    with pytest.raises(ValueError, match=message):
        check_pages(build_file(PAGE_FIELDS + extra_fields + b"\0"), [8], Limits())
