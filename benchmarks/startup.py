"""Start-up time, as a multiple of `python -c "import numba"`: warm, and with an empty cache."""

import os
import subprocess
import sys
import tempfile
from time import perf_counter

SMALL_RUN = "import speciate as sp; sp.minimize(sum, sp.{}, seed=1, max_evaluations=2000)"
CASES = {
    "speciate --help": ["-m", "speciate", "--help"],
    "speciate rules --example": ["-m", "speciate", "rules", "--example"],
    "speciate formula --example": ["-m", "speciate", "formula", "--example"],
    "speciate network --example": ["-m", "speciate", "network", "--example"],
    "minimize on Bits": ["-c", SMALL_RUN.format("Bits(50)")],
    "minimize on Reals": ["-c", SMALL_RUN.format("Reals(10, -5, 5)")],
    "minimize on Permutation": ["-c", SMALL_RUN.format("Permutation(20)")],
    "minimize on Integers": ["-c", SMALL_RUN.format("Integers(10, 0, 9)")],
}


def seconds(arguments, cache):
    began = perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return perf_counter() - began


def main():
    print(f"{'':32}{'warm':>16}{'first run':>16}")
    for name, arguments in CASES.items():
        with tempfile.TemporaryDirectory() as cache:
            first = seconds(arguments, cache)
            pairs = [
                (seconds(["-c", "import numba"], cache), seconds(arguments, cache))
                for _ in range(3)
            ]
        unit, warm = (sorted(times)[1] for times in zip(*pairs, strict=True))
        print(
            f"{name:32}{warm:8.2f} s{warm / unit:5.1f}x{first:8.2f} s{first / unit:5.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
