"""The logarithm of small Hermitian matrices, as a ratio of two polynomials: half the cost of eigenvectors."""

from functools import cache

import numpy as np

from ..imu import Array

# Keeps the logarithm finite where one channel is a mix of the others.
RIDGE = 0.01
LARGEST_EIGENVALUE = 6
# A constant and a multiple of each 1 / (x + shift) give log(x + RIDGE) to 2e-7, from 0 to LARGEST_EIGENVALUE.
# The shifts are those of the least squared error.
SHIFTS = np.array([0.011797, 0.021981, 0.05394, 0.14964, 0.44035, 1.3776, 5.0259, 33.448])


def ridged_log(matrices: Array) -> Array:
    """log(A + RIDGE) of each of complex (n, size, size), whose eigenvalues lie from 0 to LARGEST_EIGENVALUE."""
    count, size, _ = matrices.shape
    # The powers from 0 to 8 are stacked as rows, so that one product doubles their number.
    powers = np.empty((count, (len(SHIFTS) + 1) * size, size), dtype=complex)
    powers[:, :size], powers[:, size : 2 * size] = _identity(size), matrices
    for end in (2 * size, 3 * size, 5 * size):
        np.matmul(powers[:, size:end], powers[:, end - size : end], out=powers[:, end : 2 * end - size])
    sums = _polynomials() @ powers.reshape(count, len(SHIFTS) + 1, -1).view(float)
    sums = sums.view(complex).reshape(count, 2, size, size)
    return np.linalg.solve(sums[:, 1], sums[:, 0])


@cache
def _identity(size: int) -> Array:
    return np.eye(size, dtype=complex)


@cache
def _polynomials() -> Array:
    """(2, 9): the coefficients of the numerator and of the denominator, from the constant up."""
    x = np.geomspace(RIDGE, LARGEST_EIGENVALUE + RIDGE, 200) - RIDGE
    fractions = np.column_stack([np.ones(len(x)), 1 / (x[:, None] + SHIFTS)])
    constant, *multiples = np.linalg.lstsq(fractions, np.log(x + RIDGE), rcond=None)[0]
    denominator = np.poly(-SHIFTS)[::-1]
    numerator = constant * denominator
    for place, multiple in enumerate(multiples):
        numerator[:-1] += multiple * np.poly(-np.delete(SHIFTS, place))[::-1]
    return np.array([numerator, denominator])
