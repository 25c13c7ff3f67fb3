"""The index against brute force, bit for bit, on data that stresses its bounds."""

from operator import methodcaller

import numpy as np
import pytest

from service.neighbors.index import Index
from service.neighbors.kdtree import build
from service.neighbors.metrics import METRIC_NAMES, Metric, compute_distances, compute_squared_distances
from tests import brute_force
from tests.neighbors.generators import (
    DISTRIBUTIONS,
    assert_same_neighbors,
    create_index,
    generate_points,
    generate_queries,
    generate_scales,
)

# Rows, columns, and how many of the columns are categorical.
SHAPES = [(1500, 1, 0), (2500, 2, 0), (1500, 3, 3), (2500, 6, 2), (2200, 16, 0), (600, 37, 6)]


@pytest.fixture(params=DISTRIBUTIONS)
def distribution(request):
    return request.param


@pytest.fixture(params=METRIC_NAMES)
def name(request):
    return request.param


@pytest.fixture
def rng(distribution, name):
    return np.random.default_rng(list(f"{distribution} {name}".encode()))


def generate_cases(rng, distribution):
    for row_count, column_count, categorical_count in SHAPES:
        categorical = rng.permutation(column_count) < categorical_count
        points = generate_points(rng, distribution, row_count, categorical)
        yield points, categorical, generate_queries(rng, distribution, points, categorical)


def test_search_matches_brute_force(rng, distribution, name):
    for points, categorical, queries in generate_cases(rng, distribution):
        for scale in rng.permutation(generate_scales(rng, points))[:2]:
            metric = Metric(scale, categorical, name)
            index = create_index(np.asfortranarray(points), metric)
            rows, distances, counts = brute_force.search(points, metric, queries, 700)
            for k in (1, 10, 33, 700):
                assert_same_neighbors(index.search(queries, k), (rows[:, :k], distances[:, :k], np.minimum(counts, k)))
            singles = zip(*(index.search(query[None], 8) for query in queries), strict=True)
            assert_same_neighbors(map(np.concatenate, singles), (rows[:, :8], distances[:, :8], np.minimum(counts, 8)))


def test_search_with_segments_filter_scale_radius_and_exclusion_matches_brute_force(rng, distribution, name):
    for points, categorical, queries in generate_cases(rng, distribution):
        points[rng.random(len(points)) < 0.05, rng.integers(points.shape[1])] = np.nan
        build_scale, scale = rng.permutation(generate_scales(rng, points))[:2]
        metric, segment_of_row = Metric(build_scale, categorical, name), rng.choice(3, len(points), p=[0.8, 0.19, 0.01])
        segment_rows = [np.flatnonzero(segment_of_row == segment) for segment in range(3)]
        index = Index.combine([create_index(points[rows], metric, rows) for rows in segment_rows])
        kept, dropped = rng.random(len(points)) < rng.choice([1, 0.7, 0.1, 0.005]), rng.random(len(points)) < 0.1
        steps = [
            methodcaller("restrict", kept)
            if rng.random() < 0.3
            else methodcaller("restrict_to_rows", kept.nonzero()[0]),
            methodcaller("drop_rows", np.flatnonzero(dropped)),
            methodcaller("rescale", scale),
        ]
        for step in rng.permutation(steps):
            index = step(index)
        k = int(rng.choice([1, 5, 17, 200]))
        rows, distances, _ = index.search(queries, k)
        options = {"exclude": rows[:, 0], "radius": rng.choice([np.inf, rng.choice(distances.ravel()), 0.0])}
        expected = brute_force.search(points, metric.with_scale(scale), queries, k, allowed=kept & ~dropped, **options)
        assert_same_neighbors(index.search(queries, k, **options), expected)


def test_compute_distances_matches_brute_force(rng, distribution, name):
    categorical = rng.random(21) < 0.2
    points = generate_points(rng, distribution, 41, categorical)
    queries = generate_queries(rng, distribution, points, categorical)
    metric = Metric(rng.permutation(generate_scales(rng, points))[0], categorical, name)
    for compute, oracle in (
        (compute_distances, brute_force.compute_distances),
        (compute_squared_distances, brute_force.compute_squared_distances),
    ):
        np.testing.assert_array_equal(compute(queries, points, metric), oracle(queries, points, metric))


@pytest.mark.parametrize(("column_count", "categorical_count"), [(12, 0), (21, 4), (130, 0)])
def test_search_of_full_tiles_matches_brute_force(rng, distribution, name, column_count, categorical_count):
    """No query ignores many columns or is far from the rows, so tiles qualify for 8-bit queries."""
    categorical = rng.permutation(column_count) < categorical_count
    points, queries = np.split(generate_points(rng, distribution, 411, categorical), [400])
    queries[8:][rng.random(queries[8:].shape) < 0.15] = np.nan
    metric = Metric(rng.permutation(generate_scales(rng, points))[0], categorical, name)
    index, expected = create_index(points, metric), brute_force.search(points, metric, queries, 20)
    assert_same_neighbors(index.search(queries, 20), expected)
    for radius in expected[1][:3, 10]:
        within_radius = brute_force.search(points, metric, queries, 20, radius=radius)
        assert_same_neighbors(index.search(queries, 20, radius=radius), within_radius)


def test_search_of_tree_split_from_sample_matches_brute_force(monkeypatch, rng, distribution, name):
    monkeypatch.setattr(build, "_MIN_SAMPLED_CELLS", 1)
    metric = Metric(np.ones(3), np.array([False, name == "manhattan", False]), name)
    points = generate_points(rng, distribution, 6000, metric.categorical)
    points[rng.random(len(points)) < 0.05, 0] = np.nan
    queries = generate_queries(rng, distribution, points, metric.categorical)
    actual = create_index(np.asfortranarray(points), metric).search(queries, 10)
    assert_same_neighbors(actual, brute_force.search(points, metric, queries, 10))


def assert_no_row_is_lost_at_its_radius(rows, queries, name):
    """Index `rows`, whose first cells are ±127, in one leaf with its center near 0 and every step equal to 1."""
    column_count = rows.shape[1]
    points = np.vstack([rows, np.outer([127, -127], np.ones(column_count)), np.full((150, column_count), 1e-9)])
    metric = Metric(np.ones(column_count), np.zeros(column_count, bool), name)
    index, distances = create_index(points, metric), compute_distances(queries, points, metric)
    for radius in distances[:, : len(rows)].ravel():
        counts = index.search(queries, len(points), radius=radius).counts
        np.testing.assert_array_equal(counts, (distances <= radius).sum(axis=1))


@pytest.mark.parametrize("column_count", [2, 16, 4096])
def test_search_with_worst_case_rounding_of_codes_loses_no_row(column_count, name):
    """Every cell is just under half a step from its code, toward the query."""
    rows = np.random.default_rng(column_count).integers(-126, 126, (6, column_count)) + 0.4999
    rows[:, 0], rows[::2, 0] = 127, -127
    queries = np.outer([1, 127, 1e4, -127, 127], np.ones(column_count))
    queries[-1, 0] = np.nan
    assert_no_row_is_lost_at_its_radius(rows, queries, name)


def test_search_with_worst_case_rounding_of_ignored_columns_loses_no_row():
    """The ignored cells are just under half a step beyond their codes, and the query adds no slack of its own."""
    rows = np.outer([1, -1], [127, 5, 0, 0, 126.4999, 0.4999])
    assert_no_row_is_lost_at_its_radius(rows, np.array([[0, 0, 0, 0, np.nan, np.nan]]), "euclidean")


@pytest.mark.parametrize("name", ["euclidean", "cosine"])
@pytest.mark.parametrize("column_count", [16, 100, 384])
def test_search_with_worst_case_rounding_of_byte_queries_loses_no_row(column_count, name):
    """The first four columns set the query's 8-bit step, and all others round down by almost half of it.

    Cells near 80 make the Cauchy-Schwarz inequality tight, and cells near ±127 give the extreme sums.
    """
    rows = np.outer([-126, 60, 70, 80, 90, 126], np.ones(column_count)) + 0.4999
    rows[:, 0], rows[:, 4::8] = 127, 0
    queries = np.outer([100, 200, 300, -400], [31.5] * 4 + [30.49] * (column_count - 4))
    queries[:, 4::8] = 0
    assert_no_row_is_lost_at_its_radius(rows, queries, name)


def test_search_ranks_by_row_when_distances_tie_only_after_the_root():
    points, query, metric = np.array([[1.0, 1.5e-8], [1.0, 0.0]]), np.zeros((1, 2)), Metric.from_scale(np.ones(2))
    assert len(set(compute_squared_distances(query, points, metric)[0])) == 2
    assert create_index(points).search(query, 2).rows.tolist() == [[0, 1]]


@pytest.mark.parametrize("distribution", ["gaussian", "heavy tails", "duplicates", "tied integers", "sorted"])
def test_search_of_several_groups_in_deep_tree_matches_brute_force(rng, distribution, name):
    metric = Metric(np.array([1.0, 0.3, 2.0]), np.array([False, distribution == "gaussian", False]), name)
    points = generate_points(rng, distribution, 9000, metric.categorical)
    rows = rng.integers(len(points), size=270)
    actual = create_index(points, metric).search(points[rows], 4, exclude=rows)
    assert_same_neighbors(actual, brute_force.search(points, metric, points[rows], 4, exclude=rows))
