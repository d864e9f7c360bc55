"""Filter specifications, each with the part count of a textbook design.

HELD_OUT, and generated draws other than 100, played no part in choosing the search's settings.
Ladders are counted from scipy.signal's least orders, for ideal parts: so with standard values,
losses or a tolerance the count is only a floor for that ladder. The other counts are of the circuit
that the comment names.
"""

import math

import numpy as np
from scipy import signal

from speciate.circuits.specification import Band, FilterSpecification


def ladder(passes, stops, ripple, depth, source=1000.0, load=1000.0, loss=0.0, **options):
    """Limits of `ripple` and `depth` decibels at edges given as for `scipy.signal.ellipord`."""
    orders = [
        order(passes, stops, ripple, depth, analog=True)[0]
        for order in (signal.buttord, signal.cheb1ord, signal.ellipord)
    ]
    # Even orders of the last two do not reach the peak at 0 Hz, as these fixtures do.
    parts = min(orders[0], orders[1] | 1, (orders[2] | 1) + orders[2] // 2)
    peak = 2 * load / (source + load)
    keep = {"min_volts": peak * 10 ** (-(ripple + loss) / 20)}
    block = {"max_volts": peak * 10 ** (-depth / 20)}
    if isinstance(passes, tuple):
        parts *= 2
        inner, outer = (passes, stops) if stops[0] < passes[0] else (stops, passes)
        inside, outside = (keep, block) if inner is passes else (block, keep)
        bands = [
            Band(outer[0] / 30, outer[0], **outside),
            Band(*inner, **inside),
            Band(outer[1], outer[1] * 30, **outside),
        ]
    elif passes < stops:
        bands = [Band(passes / 1000, passes, **keep), Band(stops, stops * 50, **block)]
    else:
        bands = [Band(stops / 1000, stops, **block), Band(passes, passes * 50, **keep)]
    return fixture(bands, source, load, **options), parts


def fixture(bands, source=1000.0, load=1000.0, volts=2.0, **options):
    return FilterSpecification(
        source_volts=volts, source_ohms=source, load_ohms=load, bands=bands, **options
    )


def around(response, frequencies, decibels):
    """Windows of so many decibels either side of a response, at single frequencies."""
    ratio = 10 ** (decibels / 20)
    return [Band(f, f * 1.01, response(f) / ratio, response(f) * ratio) for f in frequencies]


def keep(low, high, volts=0.97, **options):
    return Band(low, high, min_volts=volts, **options)


def block(low, high, volts, **options):
    return Band(low, high, max_volts=volts, **options)


def crossover(low, high, woofer_stop, tweeter_stop, middle, volts, ohms):
    bands = [
        Band(10, low, 0.97, 1.03, "woofer"),
        block(woofer_stop, 1e5, volts, output="woofer"),
        Band(high, 1e5, 0.97, 1.03, "tweeter"),
        block(10, tweeter_stop, volts, output="tweeter"),
        *(Band(*middle, 0.64, 0.77, name) for name in ("woofer", "tweeter")),
    ]
    return fixture(bands, ohms / 1000, {"woofer": ohms, "tweeter": ohms}, 1.0)


def diplexer(low, high, volts):
    bands = [
        keep(low / 100, low, 0.94, output="low"),
        block(high, high * 10, volts, output="low"),
        keep(high, high * 10, 0.94, output="high"),
        block(low / 100, low, volts, output="high"),
    ]
    return fixture(bands, 50, {"low": 50, "high": 50})


def riaa(hertz):
    rate = 2j * math.pi * hertz
    return 0.9 * abs((1 + rate * 318e-6) / (1 + rate * 3180e-6) / (1 + rate * 75e-6))


OCTAVES = [20 * 2**step for step in range(11)]

EXAMPLES = {
    "Koza's lowpass": (fixture([keep(1, 1000), block(1995, 1e5, 0.001)]), 7),
    "highpass": (fixture([block(1, 1000, 0.001), keep(1995, 1e5)]), 7),
    "bandpass": (fixture([block(1, 320, 0.01), keep(800, 1250), block(3125, 1e5, 0.01)]), 6),
    "notch": (fixture([keep(1, 500), block(900, 1100, 0.01), keep(2000, 1e5)]), 6),
    "crossover": (crossover(1250, 5000, 1e4, 625, (2400, 2600), 0.02, 8), 6),
    "easy lowpass": (fixture([keep(1, 1000), block(5000, 1e5, 0.01)]), 3),
}

TUNING = {
    "50 ohm lowpass": ladder(30e6, 42e6, 0.1, 50, 50, 50),
    "unequal lowpass": ladder(1e4, 2.5e4, 0.5, 50, 50, 600),
    "5% bandpass": ladder((9.75e6, 10.25e6), (9e6, 11.1e6), 0.5, 35, 50, 50),
    "1% bandpass": ladder((452.7e3, 457.3e3), (445e3, 465e3), 0.5, 40),
    "order 7 lowpass": ladder(1000, 1250, 0.2, 58),
    "order 9 lowpass": ladder(1000, 1120, 0.1, 62),
    # A third-order Chebyshev ladder, turned into a bandpass and then each part into a bandpass.
    "two pass bands": (
        fixture(
            [
                block(10, 500, 0.03),
                keep(900, 1100, 0.94),
                block(1700, 2100, 0.03),
                keep(3270, 4000, 0.94),
                block(7200, 1e5, 0.03),
            ]
        ),
        12,
    ),
    # Two RC sections.
    "RC lowpass": (fixture([keep(1, 100, 1.4), block(1e4, 1e6, 0.002)], 100, 1e5, kinds="RC"), 3),
    # A twin T.
    "RC notch": (
        fixture(
            [keep(0.1, 3, 1.6), block(49.5, 50.5, 0.02), keep(1000, 2e4, 1.6)], 100, 1e6, kinds="RC"
        ),
        6,
    ),
    # A resistor across a capacitor, in series.
    "shelf": (fixture([Band(10, 100, 0.24, 0.26), Band(2e4, 1e5, 0.95, 1.0)], kinds="RLC"), 2),
    # The usual passive network of two resistors and two capacitors, less the source's resistor.
    "RIAA": (fixture(around(riaa, OCTAVES, 0.2), 1e4, 9e4, 1.0, kinds="RC"), 3),
    "E12 lowpass": ladder(1000, 2000, 0.5, 55, values="E12"),
    "E24 bandpass": ladder((800, 1250), (400, 2500), 0.5, 35, values="E24"),
    "lossy lowpass": ladder(1000, 2000, 0.3, 55, loss=0.7, inductor_q=40),
    "2% lowpass": ladder(1000, 2500, 0.5, 55, tolerance=0.02),
    # Two fifth-order ladders, side by side.
    "diplexer": (diplexer(50e6, 120e6, 0.01), 10),
}

HELD_OUT = {
    "75 ohm highpass": ladder(54e6, 40e6, 0.25, 50, 75, 75),
    "unequal highpass": ladder(300, 120, 0.3, 45, 600, 150),
    "driven lowpass": ladder(2e4, 6e4, 0.5, 55, 0.1, 8),
    "3% bandpass": ladder((143e6, 147.4e6), (130e6, 162e6), 0.3, 45, 50, 50),
    "wide bandpass": ladder((300, 3400), (150, 6800), 0.3, 40, 600, 600),
    "narrow notch": ladder((88e3, 113e3), (98e3, 102e3), 0.5, 45, 50, 50),
    "order 7 highpass": ladder(5000, 3700, 0.1, 62),
    "order 9 lowpass, 80 dB": ladder(2e4, 2.45e4, 0.2, 80, 600, 600),
    # As the other two pass bands.
    "two RF bands": (
        fixture(
            [
                block(1e5, 4.5e6, 0.05),
                keep(6.8e6, 7.5e6, 0.92),
                block(9.5e6, 10.7e6, 0.05),
                keep(13.6e6, 15e6, 0.92),
                block(22.6e6, 2e8, 0.05),
            ],
            50,
            50,
        ),
        12,
    ),
    # A third-order ladder and one resistor.
    "attenuating lowpass": (
        fixture([Band(1, 1000, 0.3, 0.33), block(4000, 1e5, 0.005)], kinds="RLC"),
        4,
    ),
    # Three poles and three zeros: a capacitor, and three more with resistors, less the source's.
    "pink noise": (
        fixture(around(lambda f: 0.8 * math.sqrt(20 / f), OCTAVES, 0.4), 1e4, 1e6, 1, kinds="RC"),
        7,
    ),
    "E24 highpass": ladder(3e6, 1.7e6, 0.3, 50, 50, 50, values="E24"),
    "E12 notch": ladder((500, 2000), (900, 1100), 0.5, 40, values="E12"),
    "lossy bandpass": ladder((9e3, 11e3), (7e3, 14e3), 0.5, 30, loss=1.5, inductor_q=100),
    "5% highpass": ladder(1000, 250, 1.0, 60, tolerance=0.05),
    # Second-order sections cannot cross at 0.71 V and stay level; these are fourth-order.
    "steep crossover": (crossover(600, 1670, 3200, 310, (985, 1015), 0.012, 4), 8),
}


def generated(seed, count=24):
    """Random ladders of the four shapes, from audio to RF, of 3 to 18 parts by the textbook."""
    draw, cases = np.random.default_rng(seed), {}
    while len(cases) < count:
        shape = ("lowpass", "highpass", "bandpass", "notch")[len(cases) % 4]
        hertz, ratio = 10 ** draw.uniform(1.5, 9), 1 + 10 ** draw.uniform(-1, 0.5)
        edges = hertz, hertz * ratio
        if shape in ("bandpass", "notch"):
            width = 10 ** draw.uniform(-2, 0.3)
            sides = (half + math.hypot(half, 1) for half in (width / 2, ratio * width / 2))
            edges = tuple((hertz / side, hertz * side) for side in sides)
        ripple, depth = draw.choice([0.1, 0.25, 0.5, 1]), draw.integers(25, 85)
        source = draw.choice([8, 50, 600, 1e4])
        load = source * draw.choice([1, 1, 1, 0.1, 0.5, 4, 100])
        passes, stops = edges if shape in ("lowpass", "bandpass") else edges[::-1]
        case = ladder(passes, stops, ripple, depth, source, load)
        if 3 <= case[1] <= 18:
            cases[f"{len(cases) + 1}. {shape}, {depth} dB, {source:g} to {load:g} ohms"] = case
    return cases
