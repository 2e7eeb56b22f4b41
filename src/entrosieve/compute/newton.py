"""The damped Newton step that the dual solver, Laplace's fit and the multipliers' fit all take.

Their loops around it stay apart, because each recovers from a bad step in the way that its surface needs: the convex
dual shortens it, Laplace's fit bends it along a curved valley, and the multipliers cross the kinks of a cut-off.
"""

from .arrays import Array
from .linalg import cholesky, dot, set_scaled, solve_lower, solve_transposed
from .sources import leaf


@leaf
def factor_damped(hessian: Array, size: int, scale: float, shift: float, factor: Array) -> bool:
    """Factor the Hessian's leading lower triangle, with its diagonal scaled and shifted, if that is positive."""
    for k in range(size):
        set_scaled(factor[k, :k], 1.0, hessian[k])
        factor[k, k] = hessian[k, k] * scale + shift
    return cholesky(factor, size)


@leaf
def newton_step(factor: Array, step: Array) -> float:
    """Turn the downhill gradient in ``step`` into the step, and return the product of the two: the promised gain."""
    solve_lower(factor, step)
    promise = dot(step, step)
    solve_transposed(factor, step)
    return promise
