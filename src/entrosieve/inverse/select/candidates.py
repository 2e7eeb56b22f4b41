"""Theorem 1 of the 2001 paper: the measurement whose vector, made orthogonal to those chosen, gains most."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array, constant
from ...compute.lanes import each, highest, summed, where
from ...compute.linalg import (
    add_scaled,
    apply,
    dot,
    orthogonalise,
    products,
    remove_direction,
    remove_span,
    set_scaled,
    squared_norms,
)
from ...compute.sources import compiled, leaf
from ..problem.curves import Frame
from .multipliers import Objective, State, jacobian, new_side_moves

CHUNK, PANEL = 1024, 64


class Candidates(NamedTuple):
    """The kernel's rows: exactly, as ``kron(left, right)``, and as unit rows in the basis ``span``."""

    left: Array
    right: Array
    span: Array
    coordinates: Array


def candidates_of(frame: Frame) -> Candidates:
    """Describe the kernel's rows, less their means, in a basis of the few directions that they span."""
    compression = frame.compression
    matrix = compression.matrix
    span, triangle = np.linalg.qr((matrix - matrix.mean(axis=1, keepdims=True)).T)
    coordinates = compression.expand(triangle)
    if compression.mixing is not None:
        coordinates = compression.mixing.colour(coordinates)
    norms = np.sqrt(np.einsum("ij,ij->j", coordinates, coordinates))
    # Rows this far below the others are not resolved by the compression.
    coordinates /= np.where(norms > 1e-7 * max(norms.max(), 1e-5), norms, np.inf)
    left, right = (*frame.factors, np.ones((1, 1)))[:2]
    return Candidates(
        constant(left), constant(right), np.ascontiguousarray(span.T), np.ascontiguousarray(coordinates.T)
    )


@compiled
def best_candidate(moves: Array, residual: Array, coordinates: Array, cutoff: float) -> tuple[int, float]:
    """Return the candidate with the largest gain by Eq. 29, and that gain. Its vector is ``moves @ coordinates[i]``."""
    images, best, most = np.empty((min(CHUNK, len(coordinates)), len(moves))), 0, 0.0
    squares, alongs = np.empty(len(images)), np.empty(len(images))
    for start in range(0, len(coordinates), CHUNK):
        block = coordinates[start : start + CHUNK]
        products(block, moves, images, False)
        squared_norms(images[: len(block)], squares)
        apply(images[: len(block)], residual, alongs)
        contenders = 0
        for i in each(len(block)):
            contenders += summed(alongs[i] ** 2 * (1.0 + 1e-7) > most * squares[i])
        for i in range(len(block) if contenders else 0):
            square, along = squares[i], alongs[i]
            # A vector this short is rounding noise, which would let the units decide the pick.
            if square > cutoff**2 and along**2 * (1.0 + 1e-7) > most * square:
                norm = np.sqrt(dot(block[i], block[i]))
                # Equal gains go to the best conditioned candidate, not to rounding.
                gain = along**2 / square * (1.0 + 1e-7 * norm)
                if norm > 100 * cutoff and gain > most:
                    best, most = start + i, gain
    return best, most


@compiled
def several_candidates(
    moves: Array, residual: Array, coordinates: Array, cutoff: float, picks: Array, gains: Array
) -> int:
    """Apply Theorem 1 again and again to one Jacobian. Fill in the picks and their gains, and count them."""
    images, left = np.empty((len(coordinates), len(moves))), residual.copy()
    squares, offers, unit = np.empty(len(images)), np.empty(len(images)), np.empty(len(moves))
    products(coordinates, moves, images, False)
    for count in range(picks.size):
        squared_norms(images, squares)
        apply(images, left, offers)
        for i in each(offers.size):
            offers[i] = where(squares[i] > cutoff**2, offers[i] ** 2 / (squares[i] + 1e-300), 0.0)
        best = np.argmax(offers)
        if not offers[best] > 0.0:
            return count
        picks[count], gains[count] = best, offers[best]
        set_scaled(unit, 1.0 / np.sqrt(squares[best]), images[best])
        add_scaled(left, -dot(unit, left), unit)
        remove_direction(images, unit)
    return picks.size


@compiled
def deflated_moves(
    objective: Objective, state: State, rows: Array, span: Array, tangents: Array, out: Array
) -> None:
    """Set ``out`` to the Jacobian along ``span``, at unit norm, less what the chosen rows can do (Eq. 25)."""
    size, length = len(rows) - 1, objective.target.size
    basis, moves = np.empty((size, length)), np.empty((len(span), length))
    side_moves, unused = new_side_moves(max(size, len(span))), np.empty(size + 1)
    jacobian(objective, state, rows[1:], tangents, basis, side_moves)
    jacobian(objective, state, span, tangents, moves, side_moves)
    norm = 1e-300
    for k in range(len(moves)):
        norm += dot(moves[k], moves[k])
    norm, rank, settled = np.sqrt(norm), 0, 0
    for k in range(size):
        if k and k % PANEL == 0:
            remove_span(basis[k : k + PANEL], basis[:rank])
            settled = rank
        left = orthogonalise(basis[k], basis[settled:rank], unused)
        if left > 1e-13 * norm:
            set_scaled(basis[rank], 1.0 / left, basis[k])
            rank += 1
    remove_span(moves, basis[:rank])
    for k in range(len(moves)):
        for j in each(length):
            out[j, k] = moves[k, j] / norm


@leaf
def add_row(candidates: Candidates, index: int, rows: Array, triangle: Array, size: int) -> bool:
    """Append a kernel row to the orthonormal ``rows``; say whether it is independent of them."""
    left = candidates.left[index // len(candidates.right)]
    right = candidates.right[index % len(candidates.right)]
    row, largest = rows[size], 1e-300
    for i in range(left.size):
        set_scaled(row[i * right.size : (i + 1) * right.size], left[i], right)
    for i in each(row.size):
        largest = highest(largest, abs(row[i]))
    set_scaled(row, 1.0 / largest, row)
    length = triangle[size, size] = orthogonalise(row, rows[:size], triangle[size])
    set_scaled(triangle[size], largest, triangle[size])
    set_scaled(row, 1.0 / length, row)
    return length > 1e-13


@leaf
def deflate(coordinates: Array, index: int, direction: Array) -> None:
    """Remove one candidate's direction from all of them."""
    chosen = coordinates[index]
    set_scaled(direction, 1.0 / np.sqrt(max(dot(chosen, chosen), 1e-300)), chosen)
    remove_direction(coordinates, direction)
    set_scaled(chosen, 0.0, direction)
