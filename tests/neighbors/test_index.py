"""The index's contract, apart from exact results."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numba.core import event

from service.errors import UnavailableError
from service.jit import warm_up
from service.limits import Deadline
from service.neighbors import segment, threads
from service.neighbors.index import Index, build_index
from service.neighbors.kdtree.layout import CHILD, MAX_DEPTH
from service.neighbors.metrics import Metric, compute_distances
from tests import brute_force
from tests.neighbors.generators import assert_same_neighbors, create_index, generate_gaussian


def assert_exact(neighbors, points, queries, scale=None):
    scale = np.ones(points.shape[1]) if scale is None else scale
    assert_same_neighbors(neighbors, brute_force.search(points, scale, queries, neighbors.rows.shape[1]))


class CountingDeadline:
    """Expires early, as a disconnect makes it, after `max_checks` checks."""

    def __init__(self, max_checks=np.inf):
        self.check_count, self.max_checks = 0, max_checks

    def check(self):
        self.check_count += 1
        if self.check_count > self.max_checks:
            Deadline(seconds=-1).check()


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (1, 9), (31, 1), (33, 7), (129, 2), (70, 4096)])
def test_search_with_few_rows_pads_results(shape):
    points, queries = generate_gaussian(*shape), generate_gaussian(5, shape[1], seed=1)
    assert_exact(create_index(points).search(queries, 40), points, queries)


def test_build_index_with_missing_cells_keeps_other_row_numbers():
    points = generate_gaussian(500, 3)
    points[::2, 1] = np.nan
    index = create_index(points)
    assert index.size == 250
    assert index.restrict(np.arange(500) < 10).size == index.restrict_to_rows(np.arange(10)).size == 5
    assert index.restrict_to_rows(np.arange(10)).restrict_to_rows(np.arange(4, 20)).size == 3
    np.testing.assert_array_equal(index.get_points(np.array([499, 1, 1])), points[[499, 1, 1]])
    assert create_index(points[::2]).search(points[1:2], 2).counts.tolist() == [0]


def test_combine_with_updated_rows_reads_last_segment():
    points, updated_rows, updates = (
        generate_gaussian(500, 3),
        np.array([7, 499, 10**6]),
        generate_gaussian(3, 3, seed=1),
    )
    empty = create_index(updates[:0], row_numbers=updated_rows[:0])
    parts = [
        empty,
        create_index(points).drop_rows(updated_rows),
        create_index(updates, row_numbers=updated_rows),
        empty,
    ]
    index = Index.combine(parts)
    assert index.size == 501
    np.testing.assert_array_equal(index.get_points(np.array([8, 7, 10**6])), [points[8], updates[0], updates[2]])
    assert index.search(np.vstack([updates, points[8]]), 1).rows.ravel().tolist() == [7, 499, 10**6, 8]
    assert index.search(points[[7]], 1).distances[0, 0] > 0
    assert index.restrict_to_rows(updated_rows[:0]).search(updates, 2).counts.tolist() == [0, 0, 0]


def test_get_points_with_categorical_columns_keeps_column_order():
    points = np.random.default_rng(0).integers(0, 9, (50, 4)).astype(float)
    index = create_index(points, Metric(np.ones(4), np.array([True, False, True, False])))
    rows = np.array([[3, 49], [0, 3]])
    np.testing.assert_array_equal(index.get_points(rows), points[rows])


def test_build_index_with_high_row_numbers_stays_small():
    arrays = build_index(generate_gaussian(100, 4), Metric.from_scale(np.ones(4)), np.arange(100) + 10**9)
    assert sum(array.nbytes for array in arrays.values()) < 10_000


def test_search_without_queries_returns_empty_arrays():
    neighbors = create_index(generate_gaussian(50, 3)).search(np.empty((0, 3)), 4)
    assert [part.shape for part in neighbors] == [(0, 4), (0, 4), (0,)]


def test_search_with_overflow_returns_infinity_unless_column_is_ignored():
    index, query = create_index(np.array([[1e308, 3.0], [-1e308, 1.0]])), np.array([[-1e308, 0.0]])
    assert index.search(query, 2).distances.tolist() == [[1.0, np.inf]]
    assert index.rescale(np.array([0.0, 1.0])).search(query, 2).distances.tolist() == [[1.0, 3.0]]
    assert index.search(np.array([[np.nan, 0.0]]), 2).distances.tolist() == [[1.0, 3.0]]


def test_search_under_cosine_never_returns_zero_row():
    index = create_index(
        np.array([[0.0, 0.0], [0.0, 2.0], [3.0, 0.0]]), Metric(np.ones(2), np.zeros(2, bool), "cosine")
    )
    assert index.size == 2
    assert index.search(np.array([[1.0, 0.0], [1.0, np.nan]]), 3).rows.tolist() == [[2, 1, -1], [2, -1, -1]]
    assert index.rescale(np.array([0.0, 1.0])).search(np.ones((1, 2)), 3).rows.tolist() == [[1, -1, -1]]


def test_rescale_under_cosine_finds_row_that_underflowed_at_build():
    index = create_index(np.array([[1e-200, 0.0]]), Metric(np.array([1e-200, 1.0]), np.zeros(2, bool), "cosine"))
    assert index.search(np.ones((1, 2)), 1).counts.tolist() == [0]
    assert index.rescale(np.ones(2)).search(np.ones((1, 2)), 1).counts.tolist() == [1]


def test_index_on_read_only_file_with_eight_byte_alignment_is_exact(tmp_path):
    points, scale = generate_gaussian(5000, 11), np.linspace(0, 2, 11)
    points.flags.writeable = False
    mapped = {}
    for name, array in build_index(points, Metric.from_scale(np.ones(11))).items():
        assert array.flags.c_contiguous
        (tmp_path / name).write_bytes(bytes(8) + array.tobytes())
        mapped[name] = np.memmap(tmp_path / name, array.dtype, "r", 8, array.shape)
    index = Index(mapped)
    assert_exact(index.rescale(scale).restrict(np.ones(5000, bool)).search(points[:9], 5), points, points[:9], scale)
    assert_exact(index.search(points[:9], 5), points, points[:9])


def test_index_with_wrong_shapes_raises_before_any_kernel():
    index = create_index(generate_gaussian(50, 3))
    for call in (
        lambda: index.search(generate_gaussian(2, 4), 1),
        lambda: index.search(generate_gaussian(2, 3), 1, exclude=np.array([1])),
        lambda: index.restrict(np.ones(49, bool)),
        lambda: index.rescale(np.ones(1)),
        lambda: build_index(generate_gaussian(5, 3), Metric.from_scale(np.ones(2))),
        lambda: compute_distances(generate_gaussian(2, 3), generate_gaussian(2, 2), index.metric),
    ):
        with pytest.raises(ValueError, match="shape"):
            call()


def test_index_after_warm_up_compiles_nothing_for_any_layout():
    warm_up()
    base = generate_gaussian(400, 12)
    read_only = base.copy()
    read_only.flags.writeable = False
    with event.install_recorder("numba:compiler_lock") as compilations:
        for points in (base, read_only, np.asfortranarray(base), base[::-2, ::3], base.astype(np.float32)):
            scale = np.abs(base[: points.shape[1], 0])
            index = create_index(points).rescale(scale).restrict((base > -9)[: len(points), 0])
            neighbors = index.search(points[:7], 3, radius=99, exclude=np.full(7, -1, np.int32))
            assert_exact(neighbors, points.astype(float), points[:7].astype(float), scale)
            compute_distances(points[:2], points, index.metric)
    assert not compilations.buffer


@pytest.mark.parametrize("cpu_count", [1, 3])
def test_search_of_large_batch_respects_cpu_count_and_leaves_no_thread(monkeypatch, cpu_count):
    monkeypatch.setattr(threads, "get_cpu_count", lambda: cpu_count)
    points, queries = generate_gaussian(700, 4), generate_gaussian(2500, 4, seed=1)
    deadline, thread_ids, initial_threads = CountingDeadline(), set(), set(threading.enumerate())
    deadline.check = lambda: thread_ids.add(threading.get_ident())
    assert_exact(create_index(points).search(queries, 3, deadline=deadline), points, queries)
    assert len(thread_ids) <= cpu_count
    assert set(threading.enumerate()) <= initial_threads


def test_search_from_threads_while_norms_are_computed_is_exact():
    points, queries, scale = generate_gaussian(20_000, 8), generate_gaussian(20, 8, seed=1), np.linspace(0.5, 2, 8)
    index = create_index(points).rescale(scale)
    with ThreadPoolExecutor(4) as pool:
        for neighbors in pool.map(lambda _: index.search(queries, 5), range(4)):
            assert_exact(neighbors, points, queries, scale)


@pytest.mark.parametrize("query_count", [1, 30, 3000])
def test_search_past_deadline_raises(query_count):
    index = create_index(generate_gaussian(500, 3))
    with pytest.raises(UnavailableError):
        index.search(generate_gaussian(query_count, 3), 3, deadline=Deadline(seconds=-1))


def test_search_interrupted_for_deadline_checks_resumes_or_stops(monkeypatch):
    monkeypatch.setattr(segment, "_MIN_CHECK_SECONDS", 0.0)
    points, queries, deadline = generate_gaussian(20_000, 16), generate_gaussian(300, 16, seed=1), CountingDeadline()
    index = create_index(points)
    assert_exact(index.search(queries, 5, deadline=deadline), points, queries)
    assert deadline.check_count > 10
    with pytest.raises(UnavailableError):
        index.search(queries[:16], 5, deadline=CountingDeadline(max_checks=2))
    assert_exact(index.search(queries[16:20], 5), points, queries[16:20])


def test_build_index_peak_memory_is_near_one_copy():
    warm_up()
    points = np.asfortranarray(generate_gaussian(100_000, 16))
    tracemalloc.start()
    create_index(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.35 * points.nbytes


def test_build_index_with_only_unbalanced_splits_limits_depth():
    points = np.repeat(np.eye(300), 20, axis=0)
    arrays = build_index(points, Metric.from_scale(np.ones(300)))
    depths = np.zeros(len(arrays["nodes"]), int)
    for node, child in enumerate(arrays["nodes"][:, CHILD]):
        if child:
            depths[child : child + 2] = depths[node] + 1
    assert MAX_DEPTH // 2 < depths.max() < MAX_DEPTH
    assert_exact(Index(arrays).search(points[::900], 30), points, points[::900])


def test_build_index_of_wide_rows_splits_finely_only_among_clusters():
    noise, factors = generate_gaussian(4000, 200), generate_gaussian(12, 200, seed=1)
    correlated, clustered = (
        noise + generate_gaussian(4000, 12, seed=2) @ factors,
        noise + 9 * factors[np.arange(4000) % 8],
    )
    metric = Metric.from_scale(np.ones(200))
    assert len(build_index(correlated, metric)["nodes"]) == 1
    assert len(build_index(clustered, metric)["nodes"]) > 7
