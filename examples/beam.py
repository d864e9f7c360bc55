"""A design with two objectives: a steel cantilever that is both light and stiff."""

import speciate as sp

length, load = 2.0, 5000.0  # metres and newtons
density, modulus, strength = 7850.0, 200e9, 250e6


def mass_and_sag(section):
    width, height = section
    sag = 4 * load * length**3 / (modulus * width * height**3)
    return density * length * width * height, 1000 * sag


def limits(section):  # each is met when at most 0
    width, height = section
    stress = 6 * load * length / (width * height**2)
    return stress / strength - 1, height / width - 4


result = sp.minimize(mass_and_sag, sp.Reals(2, 0.01, 0.2), objectives=2, constraints=limits, seed=1)
print("width mm  height mm  mass kg  sag mm")
for (width, height), (mass, sag) in zip(
    result.front[::11], result.front_fitness[::11], strict=True
):
    print(f"{1000 * width:8.1f} {1000 * height:10.1f} {mass:8.1f} {sag:7.2f}")
