"""Every feature through every interface: small, usual and ten times that; cold and warm.

    python benchmarks/sweep.py [WORD ...] [--cold]

Times are seconds. "Growth" is the time at ten times the usual size over that at the usual size, so
10 is linear. "Two" is how much faster two workers do the large job. "First run" is a whole process
that does the small job with an empty kernel cache. WORD keeps the jobs whose names contain it.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

os.environ["OPENBLAS_NUM_THREADS"] = "1"

from sweep_cases import JOBS


def timed(prepare, size, workers):
    """The best of up to three runs, each in a new folder."""
    times = []
    while len(times) < 3 and sum(times) < 0.5:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run = prepare(size, workers)
            began = perf_counter()
            run()
            times.append(perf_counter() - began)
    return min(times)


def first_run(name):
    code = f"from sweep_cases import JOBS; size, prepare = JOBS[{name!r}]; prepare(size // 10, 2)()"
    with tempfile.TemporaryDirectory() as folder:
        settings = {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(Path(__file__).resolve().parent)}
        began = perf_counter()
        line = [sys.executable, "-c", code]
        subprocess.run(line, env=os.environ | settings, cwd=folder, check=True, capture_output=True)
        return perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--cold", action="store_true", help="also time the first run")
    options = parser.parse_args()
    columns = ("usual size", "a tenth", "usual", "ten times", "growth", "two", "first run")
    print(f"{'':48}" + "".join(f"{column:>11}" for column in columns[: 6 + options.cold]))
    for name, (usual, prepare) in JOBS.items():
        if any(word in name for word in options.words):
            timed(prepare, usual, 1)  # compile first
            times = [timed(prepare, size, 1) for size in (usual // 10, usual, 10 * usual)]
            ratios = times[2] / times[1], times[2] / timed(prepare, 10 * usual, 2)
            cells = [
                f"{usual:,}",
                *(f"{time:.3f}" for time in times),
                *(f"{r:.1f}" for r in ratios),
            ]
            cells += [f"{first_run(name):.1f}"] if options.cold else []
            print(f"{name:48}" + "".join(f"{cell:>11}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
