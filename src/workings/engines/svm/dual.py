"""The dual problem that classification, regression and novelty detection share.

    maximise    Σ tᵢβᵢ − ε·Σ |βᵢ| − ½·ΣΣ βᵢβⱼ·K(xᵢ, xⱼ)
    subject to  lowerᵢ ≤ βᵢ ≤ upperᵢ,  with Σ βᵢ kept as it starts.

                    βᵢ         tᵢ    range of βᵢ             Σ βᵢ
    classes y = ±1  yᵢαᵢ       yᵢ    0 to C, or −C to 0      0
    regression      αᵢ − αᵢ*   yᵢ    −C to C                 0
    one class       αᵢ         0     0 to 1                  ν·n

Only regression has an ε. With the residual rᵢ = tᵢ − Σⱼ βⱼ·K(xⱼ, xᵢ), raising βᵢ gains rᵢ ∓ ε for
each unit, and lowering it loses rᵢ ∓ ε. Since the sum is fixed, one β must fall for another to
rise. So β is optimal when no row's gain exceeds another's loss: the Karush-Kuhn-Tucker conditions.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, unsigned
from workings.engines.instructions import select


class Dual(NamedTuple):
    betas: Array
    residuals: Array
    lower: Array
    upper: Array
    epsilon: float

    def is_free(self) -> Array:
        return (self.lower < self.betas) & (self.betas < self.upper) & (self.betas != 0)

    def take(self, rows: Array) -> "Dual":
        return Dual(
            self.betas[rows], self.residuals[rows], self.lower[rows], self.upper[rows], self.epsilon
        )


@inline
def gain_offset(dual: Dual, row: int) -> float:
    """What raising this β gains beyond its residual, or −∞ if it cannot rise."""
    beta = dual.betas[unsigned(row)]
    offset = select(beta < 0, dual.epsilon, -dual.epsilon)
    return select(beta < dual.upper[unsigned(row)], offset, -np.inf)


@inline
def loss_offset(dual: Dual, row: int) -> float:
    """What lowering this β loses beyond its residual, or ∞ if it cannot fall."""
    beta = dual.betas[unsigned(row)]
    offset = select(beta > 0, -dual.epsilon, dual.epsilon)
    return select(beta > dual.lower[unsigned(row)], offset, np.inf)
