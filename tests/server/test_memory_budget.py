"""One memory budget over all workers, set low here."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.api import make_scaler_name
from tests.support.raw_http import RawHttpConnection
from tests.support.samples import Sample, make_csv_of_size
from tests.support.server import wait_until
from tests.support.tables import make_matrix_body

pytestmark = pytest.mark.skipif(not Path("/proc/self/smaps_rollup").exists(), reason="needs Linux's /proc")

BUDGET_BYTES = 150_000_000
VARIABLE = "SCALEKEEPER_MAX_MEMORY_BYTES"
SAMPLE = Sample(1, 2000)


@pytest.fixture(scope="module")
def server(make_shared_server):
    return make_shared_server(max_memory_bytes=BUDGET_BYTES, max_heavy_requests=8, max_queue_seconds=1).start()


@pytest.fixture(scope="module")
def ref(server):
    return SAMPLE.fit(server.api)["ref"]


def check_recovered(server):
    wait_until(lambda: server.get_metric("memory_reserved_bytes") == 0)
    assert server.get_metric("killed_workers_total") == 0
    server.api.fit(make_csv_of_size(2_000_000))


def test_body_that_never_fits_is_rejected_before_upload(server):
    with RawHttpConnection(server).send_head(make_scaler_name(), 66_000_000, "application/json") as connection:
        connection.read_response().expect_error(413, "over_limit", VARIABLE)


def test_response_that_never_fits_is_rejected_before_search(server, ref):
    killed_count = server.get_metric("killed_jobs_total")
    response = server.api.post(f"{ref}/neighbors", make_matrix_body(np.ones((1000, 4))), k=1000)
    response.expect_error(413, "over_limit", VARIABLE)
    assert server.get_metric("killed_jobs_total") == killed_count


def test_small_parquet_file_with_huge_table_is_rejected(server, ref):
    sink = io.BytesIO()
    pq.write_table(pa.table({f"x{index}": np.ones(3_000_000, np.int8) for index in range(4)}), sink, compression="zstd")
    assert sink.tell() < 100_000
    headers = {"Content-Type": "application/vnd.apache.parquet", "Accept": "application/json"}
    server.api.post(f"{ref}/transform", sink.getvalue(), headers).expect_error(413, "over_limit", VARIABLE)


def test_request_that_outgrows_its_estimate_is_killed(make_server):
    no_estimates = "from service.resources.budget import RequestBudget; RequestBudget.memory_bytes = 0"
    server = make_server(workers=1, max_memory_bytes=BUDGET_BYTES).launch(prelude=no_estimates).wait_until_ready()
    # Each `[]` is 3 bytes of JSON and about 60 bytes in Python.
    body = b'{"rows": [{"x": 1, "kept": [%b[]]}]}' % (b"[]," * 10_000_000)
    server.api.try_fit(body, {"Content-Type": "application/json"}).expect_error(413, "over_limit", VARIABLE)
    assert server.get_metric("killed_jobs_total") == 1
    check_recovered(server)


@pytest.mark.parametrize(("row_count", "request_count"), [(25, 40), (100, 16)], ids=["thread", "job"])
def test_concurrent_large_responses_stay_within_budget(server, ref, row_count, request_count):
    body, samples = make_matrix_body(np.ones((row_count, 4))), []
    baseline_bytes = server.measure_memory("Pss_Anon")
    with ThreadPoolExecutor(request_count) as executor:
        futures = [executor.submit(server.api.post, f"{ref}/neighbors", body, k=1000) for _ in range(request_count)]

        def take_sample():
            samples.append((server.get_metric("memory_reserved_bytes"), server.measure_memory("Pss_Anon")))
            SAMPLE.check_transform(server.api, ref)
            return all(future.done() for future in futures)

        wait_until(take_sample)
    statuses = {future.result().status for future in futures}
    assert statuses == {200} or (row_count == 100 and statuses == {200, 503})
    reserved_bytes, used_bytes = np.max(samples, axis=0)
    assert reserved_bytes <= BUDGET_BYTES
    assert used_bytes - baseline_bytes < 2 * BUDGET_BYTES
    check_recovered(server)


@pytest.mark.parametrize("format", ["json", "csv"])
def test_distinct_column_names_do_not_accumulate_in_worker(make_server, format):
    server = make_server(workers=1).start()
    ref = server.api.fit("x\n1\n2\n")["ref"]
    baseline_bytes = server.measure_memory("Pss_Anon")
    for request in range(150):
        # One astral character makes Python store each name in 4 bytes a character.
        names = ["x", *(f"\U0001f600{request} {index} ".ljust(1000, "n") for index in range(300))]
        body = {"columns": names, "rows": [[1] * 301]} if format == "json" else f"{','.join(names)}\n{'1,' * 300}1\n"
        assert server.api.post(f"{ref}/transform", body).status == 200
    assert server.measure_memory("Pss_Anon") - baseline_bytes < 80_000_000


@pytest.mark.parametrize("action", ["fit", "transform"])
def test_jobs_that_fit_only_one_at_a_time_all_succeed(make_server, action):
    """All are admitted for their bodies, and then need more for their cells than the others leave."""
    server = make_server(max_memory_bytes=BUDGET_BYTES, max_heavy_requests=8, max_queue_seconds=20).start()
    ref, body = SAMPLE.fit(server.api)["ref"], b"x0,x1,x2,x3\n" + b"1.25,2.25,3.25,4.25\n" * 500_000
    headers = {"Content-Type": "text/csv", "Accept": "application/vnd.apache.arrow.stream"}
    paths = [make_scaler_name() if action == "fit" else f"{ref}/transform" for _ in range(4)]
    with ThreadPoolExecutor(len(paths)) as executor:
        statuses = list(executor.map(lambda path: server.api.post(path, body, headers).status, paths))
    assert statuses == [201 if action == "fit" else 200] * len(paths)
    wait_until(lambda: server.get_metric("memory_reserved_bytes") == 0)


def test_long_stored_cells_of_one_query_are_reserved(make_server):
    server = make_server(max_decoded_bytes=3_000_000).start()
    ref = server.api.fit("id,x,note\na,1,a\nb,2,b\n")["ref"]
    for first in range(0, 500, 100):
        rows = [{"id": f"r{x}", "x": x, "note": "n" * 10_000} for x in range(first, first + 100)]
        ref = server.api.post(f"{ref}/rows", {"rows": rows}).expect(201).headers["Scaler-Ref"]
    server.api.post(f"{ref}/neighbors", {"rows": [[0]]}, k=50, include_values=True).expect(200)
    server.api.post(f"{ref}/neighbors", {"rows": [[0]]}, k=500, include_values=True).expect_error(
        413, "over_limit", "stored values"
    )


@pytest.mark.parametrize(
    "indexing",
    ["budget.reserve_cells(10**8)", "(bytearray(b'x') * 200_000_000, time.sleep(20))"],
    ids=["refused", "killed"],
)
def test_change_that_is_too_large_to_index_still_reports_its_commit(make_server, indexing):
    def make_rows(first):
        return "id,x,y\n" + "".join(f"{row},{row % 97}.5,{row % 89}.25\n" for row in range(first, first + 100_000))

    prelude = (
        "import time; from service.rows.row_store import RowStore; "
        f"RowStore.add_change = lambda self, version, budget: {indexing}"
    )
    server = make_server(max_memory_bytes=BUDGET_BYTES).launch(prelude=prelude).wait_until_ready()
    name = server.api.fit(make_rows(0))["name"]
    server.api.post(f"{name}/rows", make_rows(100_000)).expect(201)
    assert server.api.get(name).expect(200).json["n_rows"] == 200_000
