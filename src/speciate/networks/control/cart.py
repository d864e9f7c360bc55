"""The motion of a cart with one or two hinged poles, by Wieland's equations.

A state is the position and velocity of the cart, then the angle and angular velocity of the long
pole and of the short one, in metres, radians and seconds.
"""

import math
from typing import TypeAlias

from speciate.compiled.kernel import kernel
from speciate.compiled.maths import multiply_add

State: TypeAlias = tuple[float, float, float, float, float, float]

_GRAVITY = 9.8
_CART_MASS, _LONG_MASS, _SHORT_MASS = 1.0, 0.1, 0.01
_LONG_HALF, _SHORT_HALF = 0.5, 0.05  # from the hinge to the centre of mass
_TRACK_FRICTION, _HINGE_FRICTION = 0.0005, 0.000002
_TICK = 0.01
_SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in range(8))
_COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in range(8))


@kernel(inline=True)
def _series(x: float, c: tuple[float, ...]) -> float:
    """A polynomial of degree 7, in parts that do not wait for each other."""
    square = x * x
    low = multiply_add(multiply_add(c[3], x, c[2]), square, multiply_add(c[1], x, c[0]))
    high = multiply_add(multiply_add(c[7], x, c[6]), square, multiply_add(c[5], x, c[4]))
    return multiply_add(high, square * square, low)


@kernel(inline=True)
def _pole(angle: float, spin: float, mass: float, half: float) -> tuple[float, float, float, float]:
    """A pole's force on the cart, its effective mass, its cosine, and what tips it over."""
    # The series are exact to rounding while the pole stands, and much quicker than the library's.
    sine, cosine = angle * _series(angle * angle, _SINE), _series(angle * angle, _COSINE)
    tipping = _GRAVITY * sine - _HINGE_FRICTION / (mass * half) * spin
    force = mass * half * spin * spin * sine - 0.75 * mass * cosine * tipping
    return force, mass - 0.75 * mass * cosine * cosine, cosine, tipping


@kernel(inline=True)
def _rates(state: State, force: float, poles: int) -> State:
    _, speed, long, long_spin, short, short_spin = state
    force -= _TRACK_FRICTION if speed > 0 else -_TRACK_FRICTION if speed < 0 else 0.0
    pull, mass, cosine, tipping = _pole(long, long_spin, _LONG_MASS, _LONG_HALF)
    if poles == 1:
        push = (force + pull) / (_CART_MASS + mass)
        return speed, push, long_spin, 0.75 / _LONG_HALF * (tipping - push * cosine), 0.0, 0.0
    other = _pole(short, short_spin, _SHORT_MASS, _SHORT_HALF)
    push = (force + pull + other[0]) / (_CART_MASS + mass + other[1])
    long_turn = 0.75 / _LONG_HALF * (tipping - push * cosine)
    short_turn = 0.75 / _SHORT_HALF * (other[3] - push * other[2])
    return speed, push, long_spin, long_turn, short_spin, short_turn


@kernel(inline=True)
def _moved(state: State, rates: State, time: float) -> State:
    return (
        multiply_add(time, rates[0], state[0]),
        multiply_add(time, rates[1], state[1]),
        multiply_add(time, rates[2], state[2]),
        multiply_add(time, rates[3], state[3]),
        multiply_add(time, rates[4], state[4]),
        multiply_add(time, rates[5], state[5]),
    )


@kernel
def advance(state: State, force: float, poles: int) -> State:
    """The state after `force` newtons for 0.02 s: two steps of fourth-order Runge-Kutta."""
    for _ in range(2):
        start = probe = state
        for stage in range(4):
            rates = _rates(probe, force, poles)
            state = _moved(state, rates, _TICK / 3 if 0 < stage < 3 else _TICK / 6)
            probe = _moved(start, rates, _TICK / 2 if stage < 2 else _TICK)
    return state
