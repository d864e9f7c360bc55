"""The rule by which simulated annealing accepts a worse genome (Metropolis and others, 1953).

The annealers for bits, orders and mixed genomes share it. Each scores a whole brood of moves from
one base, and then merges the accepted moves into the next base, which it scores as a first child.
"""

import math

from speciate.compiled.kernel import kernel
from speciate.compiled.stream import Stream

QUENCH = 0.85
"""After this share of a round of cooling, nothing worse is accepted."""


@kernel(inline=True)
def increase(old: float, new: float) -> float:
    """`new - old`, but 0 and not NaN between equal infinities."""
    return 0.0 if new == old else new - old


@kernel(inline=True)
def allowed_rise(stream: Stream, temperature: float) -> float:
    """A random limit on the rise in cost. A rise is within it with chance exp(-rise / T)."""
    return -temperature * math.log(1 - stream.random())
