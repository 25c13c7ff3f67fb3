import mmap

import pytest

from service.tables import decode_table
from tests.tables import uploads


@pytest.fixture(params=["bytes", "mapping"])
def csv_container(request, monkeypatch):
    """Run a test on a body in memory, and on a mapped one, as a large upload is."""

    def decode_mapping(upload, *arguments):
        if isinstance(upload.content, bytes) and upload.content and upload.format.startswith("text/"):
            mapping = mmap.mmap(-1, len(upload.content))
            mapping[:] = upload.content
            upload = upload._replace(content=mapping)
        return decode_table(upload, *arguments)

    if request.param == "mapping":
        monkeypatch.setattr(uploads, "decode_table", decode_mapping)
