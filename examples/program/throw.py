"""Stands in for a simulator in any language: arguments in, and the value on the last line out."""

import argparse
import cmath
import math

parser = argparse.ArgumentParser()
parser.add_argument("--angle", type=float, required=True)
angle = parser.parse_args().angle

position, velocity, step = 0j, cmath.rect(40, math.radians(angle)), 0.001
while position.imag >= 0:
    velocity -= (9.81j + 0.02 * abs(velocity) * velocity) * step
    position += velocity * step
print(f"Thrown at {angle:.1f} degrees. Metres:")
print(position.real)
