import itertools
import random
from xml.etree import ElementTree

import pytest
from filters import KNOWN, awkward_circuit, fixture

from speciate.circuits.circuit import Circuit
from speciate.circuits.deck import named_parts
from speciate.circuits.design import Design
from speciate.circuits.drawing.layout import lay_out
from speciate.circuits.drawing.picture import plot_design
from speciate.circuits.margins import Margin
from speciate.cli.plots import save_plot

AWKWARD = [awkward_circuit(random.Random(seed)) for seed in range(150)]


def nets(links):
    """A function that gives all that is joined to a point or a node."""
    joined = {}
    for link in links:
        net = frozenset(link).union(*(joined.get(end, ()) for end in link))
        joined |= dict.fromkeys(net, net)
    return lambda end: joined.get(end, frozenset([end]))


def points_on(start, end):
    return set(itertools.product(range(start[0], end[0] + 1), range(start[1], end[1] + 1)))


def crossings(sheet):
    """Where wires cross. Nothing else may meet but at its ends."""
    passing, ends = {}, {end for item in (*sheet.wires, *sheet.symbols) for end in item[-2:]}
    for item in (*sheet.wires, *sheet.symbols):
        start, end = item[-2:]
        assert start < end
        assert start[0] == end[0] or start[1] == end[1]
        for point in points_on(start, end) - {start, end}:
            assert point not in ends
            passing.setdefault(point, []).append((len(item), start[0] == end[0]))
    crossed = [sorted(items) for items in passing.values() if len(items) > 1]
    assert all(items == [(2, False), (2, True)] for items in crossed)
    return len(crossed)


def test_the_wires_join_just_what_the_circuit_joins():
    for circuit in (*KNOWN.values(), *AWKWARD):
        sheet = lay_out(circuit)
        crossings(sheet)
        drawn, meant = nets([*sheet.wires, sheet.grounds]), nets(circuit.wires)
        ends = {name: (part.first, part.second) for name, part in named_parts(circuit).items()}
        ends |= {"source": ("+", "0"), "Rsource": ("+", "in")}

        # A node is known by the symbols and names that touch it.
        wanted, found = {}, {}
        loads = [("Rload", (name, "0")) for name in circuit.specification.outputs]
        for name, nodes in (*ends.items(), *loads, *((name, [name]) for name in sheet.names)):
            for node in nodes:
                wanted.setdefault(meant(node), []).append(name)
        symbols = [(symbol.label.split()[0], symbol[-2:]) for symbol in sheet.symbols]
        for name, points in (*symbols, *((name, [at]) for name, at in sheet.names.items())):
            for point in points:
                found.setdefault(drawn(point), []).append(name)
        assert sorted(map(sorted, found.values())) == sorted(map(sorted, wanted.values()))
        assert sorted(found[drawn(sheet.grounds[0])]) == sorted(wanted[meant("0")])
        assert set(sheet.names) >= {"in", *circuit.specification.outputs}


@pytest.mark.parametrize("name", KNOWN)
def test_textbook_circuits_have_no_crossings(name):
    assert crossings(lay_out(KNOWN[name])) == 0


def test_labels_touch_no_wire_and_no_other_label():
    for circuit in (KNOWN["crossover"], *AWKWARD[:3]):
        figure = plot_design(Design(circuit, (), 0, 0, "max_stall"))
        axes = figure.axes[0]
        axes.apply_aspect()
        boxes = [text.get_window_extent() for text in axes.texts]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
        for line in axes.lines:
            path = line.get_transform().transform_path(line.get_path())
            assert not any(path.intersects_bbox(box, filled=False) for box in boxes)


def test_users_text_stays_text_and_a_miss_is_shown(monkeypatch, tmp_path):
    import matplotlib

    monkeypatch.setitem(matplotlib.rcParams, "svg.fonttype", "none")
    title, output = r"<script>$\frac{$ & 中", r"$\oops$</text>"
    specification = fixture([output], title=title)
    circuit = Circuit((), specification, ((output, "in"),))
    miss = Margin(specification.bands[1], "max", 0.01, 5000, 1)
    design = Design(circuit, (miss,), 0, 0, "max_stall")
    save_plot(tmp_path / "design.svg", lambda: plot_design(design))
    texts = {element.text for element in ElementTree.parse(tmp_path / "design.svg").iter()}
    assert texts >= {title, output, "Not all limits are met"}
