"""Formula search on equations and real tables: python benchmarks/formulas.py FOLDER

The folder holds feynman.csv (name, formula, and variables as name:low:high) and tables of numbers
with a header and the target last. An equation gets 1,000 generated rows to learn from and 1,000 to
be tested on; a table is split 75 to 25. Everything runs on one thread, after a warm-up fit.
"""

import argparse
import csv
import signal
import time
import zlib
from pathlib import Path

import one_thread  # noqa: F401  # isort: skip

import numpy as np
import sympy
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

import speciate as sp

EXACT = 1e-10
PROOF_SECONDS = 5


def equations(folder, noise):
    """Name, truth and split of each equation. Noise is a share of the targets' root mean square."""
    with (folder / "feynman.csv").open() as file:
        for row in csv.DictReader(file):
            ranges = np.array([variable.split(":") for variable in row["variables"].split()])
            symbols = sympy.symbols(f"x:{len(ranges)}", positive=True)
            truth = sympy.sympify(row["formula"], dict(zip(ranges[:, 0], symbols, strict=True)))
            random = np.random.default_rng(zlib.crc32(row["name"].encode()))
            X = random.uniform(*ranges[:, 1:].astype(float).T, (2000, len(symbols)))
            y = sympy.lambdify(symbols, truth)(*X.T)
            noisy = y[:1000] + random.normal(0, noise * np.sqrt(np.mean(y[:1000] ** 2)), 1000)
            yield row["name"], truth, (X[:1000], X[1000:], noisy, y[1000:])


def tables(folder):
    """Name and split of each real table."""
    for path in sorted(folder.glob("*.csv")):
        if path.stem not in ("feynman", "baselines"):
            cells = np.loadtxt(path, delimiter=",", skiprows=1)
            yield path.stem, train_test_split(cells[:, :-1], cells[:, -1], random_state=0)


def unexplained(y, predicted):
    """1 - R2, which is infinite if a prediction is missing."""
    return np.nan_to_num(np.mean((y - predicted) ** 2) / np.var(y), nan=np.inf, posinf=np.inf)


def is_equal(found, truth, tolerance):
    """Whether SymPy shows that found / truth is 1, once constants may move by `tolerance`."""

    def simple(number):
        for denominator in range(1, 9):
            for unit in (1, sympy.pi, 1 / sympy.pi):
                near = sympy.Rational(round(number * denominator / unit), denominator) * unit
                if abs(near - number) <= tolerance * abs(number):
                    return near
        return number

    def give_up(*_):
        raise TimeoutError

    found = found.xreplace({s: sympy.Symbol(s.name, positive=True) for s in found.free_symbols})
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PROOF_SECONDS)
    try:
        for form in (found, sympy.factor_terms(found / max(found.atoms(sympy.Float) or [1]))):
            scale = 1 if form is found else max(found.atoms(sympy.Float) or [1])
            outer, inner = form.as_independent(*form.free_symbols, as_Add=False)
            inner = inner.xreplace({number: simple(number) for number in inner.atoms(sympy.Float)})
            ratio = sympy.simplify(inner / truth)
            if ratio.is_number and abs(scale * outer * ratio - 1) <= tolerance:
                return True
    except TimeoutError:
        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return False


def fit(split, options):
    """The test error, the size, the CPU seconds and the expression of one fit."""
    X, X_test, y, y_test = split
    limit = options.seconds or None
    model = sp.SymbolicRegressor(max_seconds=limit, random_state=options.seed, n_jobs=1)
    began = time.process_time()
    model.fit(X, y)
    seconds = time.process_time() - began
    error = unexplained(y_test, model.predict(X_test))
    return error, model.front_.chosen.size, seconds, model.formula_


def operon(split, options):
    """Operon's test error with twice the time, as the end of a line. It picks its own formula."""
    if not options.operon:
        return ""
    from pyoperon.sklearn import SymbolicRegressor

    X, X_test, y, y_test = split
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sin,cos,exp,log,sqrt,square,constant,variable",
        objectives=["nmse", "length"],
        optimizer_iterations=1,
        generations=10**9,
        max_evaluations=10**12,
        max_time=round(2 * options.seconds),
        random_state=options.seed,
    ).fit(X, y)
    return f"  Operon 1-R2 {unexplained(y_test, model.predict(X_test)):.3g}"


def run_equations(options, noise):
    """Print a line for each equation, and the totals."""
    rows = []
    for name, truth, split in equations(options.folder, noise):
        error, size, seconds, found = fit(split, options)
        equal = error < 1e-3 and is_equal(found, truth, max(1e-7, 2 * noise))
        rows.append((error < EXACT, error < 1e-3, equal))
        line = f"{name:11} 1-R2 {error:7.0e}  {size:3} nodes {seconds:5.2f} s  equal {equal:d}"
        print(line + operon(split, options), flush=True)
    exact, close, equal = np.sum(rows, axis=0)
    print(f"Noise {noise:.0%}: of {len(rows)}, {exact} exact, {close} R2 > 0.999, {equal} equal\n")


def run_tables(options):
    """Print a line for each real table, and the totals."""
    rows = []
    for name, split in tables(options.folder):
        error, size, seconds, _ = fit(split, options)
        X, X_test, y, y_test = split
        linear = 1 - unexplained(y_test, LinearRegression().fit(X, y).predict(X_test))
        rows.append((1 - error, size, 1 - error - linear))
        line = f"{name:11} R2 {1 - error:.3f} (linear {linear:.3f}) {size:3} nodes {seconds:5.2f} s"
        print(line + operon(split, options), flush=True)
    scores, sizes, leads = np.transpose(rows)
    print(
        f"Mean R2 {scores.mean():.3f}, median {np.median(sizes):g} nodes, "
        f"least lead over linear regression {leads.min():+.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", default=["exact", "noisy", "tables"])
    parser.add_argument("--seconds", type=float, default=2.0, help="0 for the default: no limit")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--operon", action="store_true", help="also run pyoperon")
    options = parser.parse_args()
    X = np.random.default_rng(0).uniform(1, 2, (50, 2))
    sp.SymbolicRegressor(max_generations=2).fit(X, np.sin(X.prod(axis=1))).formula_  # noqa: B018
    for part, noise in (("exact", 0.0), ("noisy", 0.01)):
        if part in options.parts:
            run_equations(options, noise)
    if "tables" in options.parts:
        run_tables(options)


if __name__ == "__main__":
    main()
