"""Impurity, written as *purity* so that it adds up over branches.

For rows of mass w with class masses w₁ … wₖ, or with residuals that sum to r:

=============  ======================  ================
criterion      purity                  w × impurity
=============  ======================  ================
Gini           Σ wᵢ² / w               w − purity
entropy        Σ wᵢ log wᵢ − w log w   −purity
squared error  r² / w                  Σ rᵢ² − purity
=============  ======================  ================

So under each of them a split's gain is the purity of its branches less the purity of the node.
"""

import math

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.simd import LANES, load, splat, sum_each
from workings.engines.trees.records import ENTROPY, SQUARED_ERROR, Job

# The mass of a part and of the rest of the whole, and then the purity of each.
Sides = tuple[float, float, float, float]

_BITS_PER_NAT = 1 / math.log(2)


@inline
def x_log_x(x: float, table: Array) -> float:
    """x·log₂ x. Most masses are whole numbers, and those are looked up."""
    if x <= 0:
        return 0.0
    if x < len(table) and int(x) == x:
        return table[unsigned(int(x))]
    return x * math.log(x) * _BITS_PER_NAT


@inline
def _entropy_sides(part: Array, whole: Array, n_lanes: int, table: Array) -> Sides:
    mass = rest_mass = purity = rest_purity = 0.0
    for lane in range(n_lanes):
        inside, outside = part[lane], whole[lane] - part[lane]
        mass += inside
        rest_mass += outside
        purity += x_log_x(inside, table)
        rest_purity += x_log_x(outside, table)
    purity -= x_log_x(mass, table)
    rest_purity -= x_log_x(rest_mass, table)
    return mass, rest_mass, purity, rest_purity


@inline
def two_lane_sides(criterion: int, a: float, b: float, rest_a: float, rest_b: float) -> Sides:
    if criterion == SQUARED_ERROR:
        return a, rest_a, b * b / a, rest_b * rest_b / rest_a
    mass, rest_mass = a + b, rest_a + rest_b
    return mass, rest_mass, (a * a + b * b) / mass, (rest_a * rest_a + rest_b * rest_b) / rest_mass


@inline
def gini_sides(part: Array, whole: Array, n_lanes: int) -> Sides:
    masses = rest_masses = squares = rest_squares = splat(0.0)
    for lane in range(0, n_lanes, LANES):
        inside = load(part, lane)
        outside = load(whole, lane) - inside
        masses += inside
        rest_masses += outside
        squares += inside * inside
        rest_squares += outside * outside
    mass, rest_mass, square, rest_square = sum_each(masses, rest_masses, squares, rest_squares)
    return mass, rest_mass, square / mass, rest_square / rest_mass


@subroutine
def sides(job: Job, part: Array, whole: Array) -> Sides:
    criterion, n_lanes = job.rules.criterion, job.node.n_lanes
    if criterion == ENTROPY:
        return _entropy_sides(part, whole, n_lanes, job.x_log_x)
    if n_lanes <= 2:
        return two_lane_sides(criterion, part[0], part[1], whole[0] - part[0], whole[1] - part[1])
    return gini_sides(part, whole, n_lanes)
