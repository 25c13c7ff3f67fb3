"""Damaged cache files, chunks and parameters."""

import shutil

import pytest

from tests.support.api import Api
from tests.support.samples import Sample, run_sql
from tests.support.server import wait_until


def overwrite_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 4)
        file.write(b"\x7f" * (path.stat().st_size // 2))


def truncate_to_half(path):
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size // 2)


DAMAGE = {
    "overwritten": overwrite_middle,
    "truncated": truncate_to_half,
    "emptied": lambda path: path.write_bytes(b""),
    "removed": lambda path: path.unlink(),
    "directory removed": lambda path: shutil.rmtree(path.parent, ignore_errors=True),
}


def get_cache_directory(server, name):
    ((uid,),) = run_sql(server, f"SELECT uid FROM versions WHERE name = '{name}'")
    directory = server.data_dir / "cache" / uid
    wait_until(lambda: any(directory.glob("rows-*.arrow")))
    return directory


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("reader", [0, 1], ids=["while mapped", "before it is mapped"])
def test_damaged_cache_file_is_rebuilt(server, damage, reader):
    sample, workers = Sample(2, 20_000), server.get_worker_ids()
    with server.isolate_worker(0):
        version = sample.fit(server.api)
        filtered = server.api.find_neighbors(version, {"rows": [[0] * 4]}, where={"note": [sample.note]})
        # A repeated search runs on the event loop, which shares a file's check between requests.
        for _ in range(3):
            sample.check_search(server.api, version["ref"])
    files = {path: path.stat().st_size for path in get_cache_directory(server, version["name"]).glob("*.arrow")}
    assert len(files) == 3
    for path in files:
        DAMAGE[damage](path)
    for worker in (reader, 1 - reader):
        with server.isolate_worker(worker):
            sample.check_search(server.api, version["ref"])
            assert server.api.find_neighbors(version, {"rows": [[0] * 4]}, where={"note": [sample.note]}) == filtered
    assert {path: path.stat().st_size for path in files} == files
    assert server.get_worker_ids() == workers


def test_cache_stays_within_size_and_rebuilds_evicted_versions(make_app, tmp_path):
    api = Api.from_app(make_app(data_dir=tmp_path, max_cache_bytes=3_000_000))
    samples = [Sample(seed, 20_000) for seed in range(6)]
    refs = [each.fit(api)["ref"] for each in samples]
    for sample, ref in zip(samples, refs, strict=True):
        sample.check_search(api, ref)
        assert 0 < sum(path.stat().st_size for path in tmp_path.glob("cache/*/*")) <= 3_000_000


@pytest.fixture(scope="module")
def server_on_each_database(request, make_shared_server, new_database_url):
    url = new_database_url()
    return make_shared_server(database_url=url).start() if url else request.getfixturevalue("server")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE row_chunks SET data = substr(data, 1, 5000)",
        "UPDATE row_chunks SET data = 'é'",
        "DELETE FROM row_chunks",
    ],
)
def test_damaged_chunk_is_refused_until_repaired(server_on_each_database, change):
    server, sample = server_on_each_database, Sample(3, 130_000)
    name = sample.fit(server.api)["name"]
    directory = get_cache_directory(server, name)
    second_chunk = f"WHERE uid = '{directory.name}' AND first_row > 0"
    run_sql(server, f"CREATE TABLE saved_chunks AS SELECT * FROM row_chunks {second_chunk}")
    run_sql(server, f"{change} {second_chunk}")
    shutil.rmtree(directory)
    server.api.post(f"{name}/neighbors", sample.query).expect_error(503, "damaged_rows", f"{name}@1", "backup")
    sample.check_transform(server.api, name)
    run_sql(server, f"DELETE FROM row_chunks {second_chunk}")
    run_sql(server, "INSERT INTO row_chunks SELECT * FROM saved_chunks")
    run_sql(server, "DROP TABLE saved_chunks")
    sample.check_search(server.api, name)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE features SET center = center * 1.0000000000000002 WHERE position = 1 AND",
        "UPDATE features SET extra = replace(extra, 'none', 'log') WHERE",
        "DELETE FROM features WHERE position = 3 AND",
        "UPDATE versions SET options = replace(options, 'standard', 'rtandard') WHERE",
        "UPDATE versions SET layout = substr(layout, 2) WHERE",
    ],
)
def test_damaged_version_is_refused_and_can_be_deleted(server_on_each_database, make_app, change):
    server, damaged, intact = server_on_each_database, Sample(4), Sample(5)
    name, intact_name = damaged.fit(server.api)["name"], intact.fit(server.api)["name"]
    run_sql(server, f"{change} uid = (SELECT uid FROM versions WHERE name = '{name}')")
    reader = Api.from_app(make_app(**server.settings))
    reader.post(f"{name}/transform", damaged.query).expect_error(503, "damaged_version", f"{name}@1", "backup")
    intact.check_transform(reader, intact_name)
    reader.delete(name).expect(204)
