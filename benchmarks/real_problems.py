"""Test functions on [-5, 5]^n with a known least value of 0, after the kinds in the BBOB suite.

Hansen, Finck, Ros and Auger (2009) describe the originals. Each seed moves and turns a function.
"""

import numpy as np

GROUPS = {
    "separable": ["sphere", "ellipsoid", "rastrigin", "skew-rastrigin", "slope"],
    "moderate": ["sector", "steps", "rosenbrock", "turned-rosenbrock"],
    "ill-conditioned": ["turned-ellipsoid", "discus", "cigar", "ridge", "powers"],
    "multimodal": ["turned-rastrigin", "weierstrass", "schaffer", "ill-schaffer", "griewank"],
    "deceptive": ["schwefel", "peaks-101", "peaks-21", "katsuura", "two-funnels"],
}


def wobble(z):
    """A smooth, monotone ripple that keeps a function from being exactly quadratic."""
    log = np.log(np.abs(z) + 1e-300)
    ripple = np.sin(np.where(z > 0, 10, 5.5) * log) + np.sin(np.where(z > 0, 7.9, 3.1) * log)
    return z * np.exp(0.049 * ripple)


def rastrigin(z):
    return (z * z + 10 - 10 * np.cos(2 * np.pi * z)).sum(1)


def valley(z):
    return 100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (1 - z[:, :-1]) ** 2


def function(name, n, seed):
    """The named function of a batch of rows."""
    random = np.random.default_rng([seed, n, *name.encode()])
    centre, ramp = random.uniform(-4, 4, n), np.linspace(0, 1, n)
    turn, again = (np.linalg.qr(random.normal(size=(n, n)))[0] for _ in range(2))
    side, zoom = np.sign(centre), max(1, n**0.5 / 8)

    def skew(z, strength):
        return np.where(z > 0, np.abs(z) ** (1 + strength * ramp * np.sqrt(np.abs(z))), z)

    def stretch(z, condition):
        return z * condition ** (ramp / 2)

    def mix(z, condition):
        return stretch(z, condition) @ again

    def skew_rastrigin(d):
        z = stretch(wobble(d), 10)
        return rastrigin(np.where((z > 0) & (np.arange(n) % 2 == 0), 10 * z, z))

    def sector(d):
        z = mix(d @ turn, 10)
        return wobble((np.where(z * side > 0, 100 * z, z) ** 2).sum(1)) ** 0.9

    def steps(d):
        z = stretch(d @ turn, 10)
        rounded = np.where(np.abs(z) > 0.5, z.round(), z.round(1)) @ again
        return 0.1 * np.maximum(np.abs(z[:, 0]) / 1e4, rounded**2 @ 100**ramp)

    def ridge(d):
        z = mix(d @ turn, 10)
        return z[:, 0] ** 2 + 100 * np.sqrt((z[:, 1:] ** 2).sum(1))

    def weierstrass(d):
        z, k = mix(wobble(d @ turn), 0.01), np.arange(12)
        waves = np.cos(2 * np.pi * 3.0**k * (z[..., None] + 0.5)) @ 0.5**k
        return 10 * (waves.mean(1) + (0.5**k).sum()) ** 3

    def schaffer(d, condition):
        z = stretch(skew(d @ turn, 0.5) @ again, condition)
        s = np.hypot(z[:, 1:], z[:, :-1])
        return (np.sqrt(s) * (1 + np.sin(50 * s**0.2) ** 2)).mean(1) ** 2

    def griewank(d):
        s = valley(zoom * d @ turn + 1)
        return 10 * (s / 4000 - np.cos(s)).mean(1) + 10

    def schwefel(d):
        z = 100 * (d + centre) * side
        return (418.9828872724338 - z * np.sin(np.sqrt(np.abs(z)))).mean(1) / 100

    def peaks(count):
        places = np.vstack([np.zeros(n), random.uniform(-4.9, 4.9, (count - 1, n)) - centre]) @ turn
        heights = np.append(10, np.linspace(1.1, 9.1, count - 1))
        conditions = np.append(1000**0.5, 1000 ** random.random(count - 1))
        widths = np.array([random.permutation(c ** (ramp - 0.5)) for c in conditions])

        def value(d):
            squares = (((d @ turn)[:, None] - places) ** 2 * widths).sum(2)
            return wobble(10 - (heights * np.exp(-squares / (2 * n))).max(1)) ** 2

        return value

    def katsuura(d):
        powers = 2.0 ** np.arange(1, 33)
        z = mix(d @ turn, 100)[..., None] * powers
        teeth = np.abs(z - z.round()) @ (1 / powers)
        return 10 / n**2 * (((1 + np.arange(1, n + 1) * teeth) ** (10 / n**1.2)).prod(1) - 1)

    def two_funnels(d):
        x, width = 2 * (d + centre) * side, 1 - 1 / (2 * (n + 20) ** 0.5 - 8.2)
        other = n + width * ((x + (5.25 / width) ** 0.5) ** 2).sum(1)
        ripples = 10 - 10 * np.cos(2 * np.pi * mix((x - 2.5) @ turn, 100))
        return np.minimum(((x - 2.5) ** 2).sum(1), other) + ripples.sum(1)

    first = np.arange(n) == 0
    table = {
        "sphere": lambda d: (d * d).sum(1),
        "ellipsoid": lambda d: wobble(d) ** 2 @ 1e6**ramp,
        "rastrigin": lambda d: rastrigin(stretch(skew(wobble(d), 0.2), 10)),
        "skew-rastrigin": skew_rastrigin,
        "slope": lambda d: (5 - (d + centre) * side) @ 10**ramp,
        "sector": sector,
        "steps": steps,
        "rosenbrock": lambda d: valley(zoom * d + 1).sum(1),
        "turned-rosenbrock": lambda d: valley(zoom * d @ turn + 1).sum(1),
        "turned-ellipsoid": lambda d: wobble(d @ turn) ** 2 @ 1e6**ramp,
        "discus": lambda d: wobble(d @ turn) ** 2 @ np.where(first, 1e6, 1),
        "cigar": lambda d: (skew(d @ turn, 0.5) @ turn) ** 2 @ np.where(first, 1, 1e6),
        "ridge": ridge,
        "powers": lambda d: np.sqrt((np.abs(d @ turn) ** (2 + 4 * ramp)).sum(1)),
        "turned-rastrigin": lambda d: rastrigin(mix(skew(wobble(d @ turn), 0.2), 10)),
        "weierstrass": weierstrass,
        "schaffer": lambda d: schaffer(d, 10),
        "ill-schaffer": lambda d: schaffer(d, 1000),
        "griewank": griewank,
        "schwefel": schwefel,
        "peaks-101": peaks(101),
        "peaks-21": peaks(21),
        "katsuura": katsuura,
        "two-funnels": two_funnels,
    }
    return lambda rows: table[name](rows - centre)
