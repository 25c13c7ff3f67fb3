"""Searches one leaf: bounds every row in the way that suits each query, and collects the candidates."""

import numpy as np

from service.jit import inline_jit
from service.neighbors.kdtree.byte_bounds import HAS_BYTE_PRODUCTS, compute_byte_tile_bounds, quantize_tile
from service.neighbors.kdtree.candidates import collect_candidates
from service.neighbors.kdtree.categorical_bounds import add_mismatch_bounds
from service.neighbors.kdtree.cosine_bounds import compute_cosine_weights, finish_cosine_bounds
from service.neighbors.kdtree.decoded_bounds import compute_chord_bounds, compute_norm_bounds
from service.neighbors.kdtree.dot_products import compute_slot_bounds, compute_tile_bounds, quantize_weights
from service.neighbors.kdtree.euclidean_bounds import (
    compute_euclidean_weights,
    keeps_most_variance,
    subtract_ignored_columns,
)
from service.neighbors.kdtree.layout import COSINE, LEAF, MANHATTAN, Scaling, Selection, Space, Tree, count_rows
from service.neighbors.kdtree.norms import compute_norms
from service.neighbors.kdtree.workspace import QUERY_TILE_SIZE, Group, Scan

# Scoring one row costs about as much as bounding this many.
_SCORING_COST = 64


@inline_jit
def _bound_dot_products(
    space: Space, tree: Tree, scaling: Scaling, node: int, group: Group, indexes: np.ndarray, scan: Scan
) -> None:
    """Set each slot's `is_decoded`, and fill in those where it is false. The others get arbitrary bounds."""
    leaf, weighted_count = tree.nodes[node, LEAF], 0
    for slot in range(len(indexes)):
        member, query, state = group.members[indexes[slot]], group.queries[indexes[slot]], scan.slots[slot]
        state.offset = np.nan
        state.is_decoded = member.is_partial and (
            space.metric == COSINE or not keeps_most_variance(space, scaling, query, tree.frames[leaf])
        )
        if not state.is_decoded:
            if scaling.units[leaf] == 0:
                compute_norms(space, tree, scaling, node)
            frame, unit = tree.frames[leaf], scaling.units[leaf]
            if space.metric == COSINE:
                compute_cosine_weights(query, frame, unit, scan, slot)
                scan.ranges[slot] = min(member.pruning_bound, 1.0)
            else:
                compute_euclidean_weights(space, query, frame, unit, group.tolerance, scan, slot)
                scan.ranges[slot] = min(member.pruning_bound, 2 * state.offset) * unit
            weighted_count += not np.isnan(state.offset)
    is_tiled = weighted_count > QUERY_TILE_SIZE // 2
    if HAS_BYTE_PRODUCTS and is_tiled and weighted_count == len(indexes) and len(tree.radii):
        shift = quantize_tile(space, tree, node, len(indexes), scan)
        if shift >= 0:
            compute_byte_tile_bounds(tree, scaling, node, shift, scan)
            return
    for slot in range(len(indexes)):
        if not np.isnan(scan.slots[slot].offset):
            quantize_weights(space, scan, slot)
            if not is_tiled:
                compute_slot_bounds(tree, scaling, node, scan, slot)
    if is_tiled:
        compute_tile_bounds(tree, scaling, node, scan)


@inline_jit
def search_leaf(
    space: Space,
    tree: Tree,
    scaling: Scaling,
    selection: Selection,
    node: int,
    group: Group,
    indexes: np.ndarray,
    scan: Scan,
) -> None:
    """Search the leaf for the members at `indexes`, which are at most QUERY_TILE_SIZE."""
    is_sparse = selection.counts[node] * _SCORING_COST <= count_rows(tree, node)
    if space.metric != MANHATTAN and not is_sparse:
        _bound_dot_products(space, tree, scaling, node, group, indexes, scan)
    for slot in range(len(indexes)):
        member, query, state = group.members[indexes[slot]], group.queries[indexes[slot]], scan.slots[slot]
        if is_sparse:
            state.offset = np.nan
        elif space.metric == COSINE and state.is_decoded:
            compute_chord_bounds(space, tree, node, query, scan, slot)
        else:
            if space.metric == MANHATTAN or state.is_decoded:
                compute_norm_bounds(space, tree, node, query, group.tolerance, scan, slot)
            elif member.is_partial:
                subtract_ignored_columns(space, tree, scaling, node, query, scan, slot)
            unit = scaling.units[tree.nodes[node, LEAF]] if space.metric == COSINE else state.unit
            mismatches = 0.0
            if space.numeric_count < len(space.columns):
                mismatches = add_mismatch_bounds(space, tree, node, query, unit, scan, slot) * (1 - group.tolerance)
            if space.metric == COSINE:
                finish_cosine_bounds(tree, scaling, node, state.constant - mismatches * unit, scan, slot)
            else:
                state.offset += mismatches
        collect_candidates(space, tree, selection, node, group, indexes[slot], scan, slot)
