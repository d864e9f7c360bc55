"""Design filters at default settings, and have ngspice confirm each deck as it is written out."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import median
from time import process_time

import numpy as np
from filter_cases import EXAMPLES, HELD_OUT, TUNING, generated

import speciate as sp
from speciate.circuits.deck import node_names, spice_deck


def confirmed(circuit):
    """Whether ngspice keeps each band at 1,000 points a decade, and at 1,001 from edge to edge."""
    bands, nodes = circuit.specification.bands, node_names(circuit)
    lines = [line for line in spice_deck(circuit).splitlines() if line[:3] not in (".ac", ".pr")]
    lines[-1:] = [".control", "set appendwrite", "set numdgt=15"]
    for number, band in enumerate(bands):
        sweeps = ["lin 1001" if band.to_hz > band.from_hz else "lin 1"]
        for sweep in sweeps + ["dec 1000"] * (band.to_hz > 1.01 * band.from_hz):
            lines.append(f"ac {sweep} {float(band.from_hz)} {float(band.to_hz)}")
            lines.append(f"wrdata {number}.txt vm({nodes[band.output]})")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "filter.cir").write_text("\n".join([*lines, "quit", ".endc", ".end", ""]))
        subprocess.run(["ngspice", "-b", "filter.cir"], cwd=folder, check=True, capture_output=True)
        for number, band in enumerate(bands):
            hertz, volts = np.loadtxt(Path(folder, f"{number}.txt"), ndmin=2).T
            volts = volts[hertz <= band.to_hz * (1 + 1e-9)]
            if (
                not (band.min_volts or 0)
                <= volts.min()
                <= volts.max()
                <= (band.max_volts or np.inf)
            ):
                return False
    return True


def main():
    groups = {"examples": EXAMPLES, "tuning": TUNING, "held-out": HELD_OUT}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=[*groups, "generated"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--draw", type=int, default=1, help="which generated specifications")
    arguments = parser.parse_args()
    cases = groups.get(arguments.group) or generated(arguments.draw)
    sp.design_circuit(EXAMPLES["easy lowpass"][0], max_stall=1)  # loads the kernels
    print(f"{'':44}met  ngspice  textbook  parts: median  most  simulations: most  CPU s: median")
    for name, (specification, textbook) in cases.items():
        designs, seconds = [], []
        for seed in range(1, 1 + arguments.seeds):
            began = process_time()
            designs.append(sp.design_circuit(specification, seed=seed, workers=1))
            seconds.append(process_time() - began)
        met = [design for design in designs if design.met]
        parts = [len(design.circuit.parts) for design in designs]
        yields = [design.yield_ for design in designs if specification.tolerance]
        print(
            f"{name:42}{len(met):5}{sum(confirmed(design.circuit) for design in met):9}"
            f"{textbook:10}{median(parts):15g}{max(parts):6}"
            f"{max(design.simulations for design in designs):19,}{median(seconds):15.1f}",
            f" least yield {min(yields):.1%}" if yields else "",
            flush=True,
        )


if __name__ == "__main__":
    main()
