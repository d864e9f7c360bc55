"""The fitness and the constraint of can.toml. Lengths are in centimetres; prices are made up."""

from math import pi

PRICES = {"aluminium": 0.012, "steel": 0.01, "tin": 0.03}


def cost(can):
    return PRICES[can["metal"]] * 2 * pi * can["radius"] * (can["radius"] + can["height"])


def shortfall(can):
    return 1000 - pi * can["radius"] ** 2 * can["height"]
