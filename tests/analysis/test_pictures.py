"""Pictures, `--plot`, and what notebooks show."""

import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from support import python

import speciate as sp
from speciate.cli.app import run
from speciate.cli.plots import save_plot
from speciate.errors import InputError

NAME = "$a^^b$<b>"


@pytest.fixture(autouse=True)
def readable_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(matplotlib.rcParams, "svg.fonttype", "none")
    yield
    pyplot.close("all")


def words_in(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


def words_of(axes):
    save_plot(Path("p.svg"), lambda: axes)
    return words_in("p.svg")


def cells_of(html):
    table = ElementTree.fromstring(html[: html.index("</div>") + 6])
    return [[cell.text for cell in row] for row in table.iter("tr")]


def search(fitness=sum, **options):
    return sp.maximize(fitness, sp.Bits(8), **{"method": sp.SimpleGA(20), "seed": 1} | options)


def test_progress_ends_at_the_result():
    result = search(lambda genome: np.nan if genome[0] else genome.sum(), max_evaluations=70)
    best, mean = result.plot().lines
    assert best.get_xydata()[-1].tolist() == [70, result.fitness]
    assert mean.get_ydata().tolist() == result.history_frame()["mean"].to_list()
    assert dict(cells_of(result._repr_html_()))["failures"] == str(result.failures)
    with pytest.raises(sp.InputError, match="several objectives"):
        result.plot_front()


@pytest.mark.parametrize("count", [2, 3, 4])
def test_fronts(count):
    def shares(genome):
        return np.bincount([int(genome[:4].sum()) % count], minlength=count)

    result = search(shares, objectives=count, max_generations=1)
    axes = result.plot_front(names=[NAME] * count)
    drawn = axes.lines if count > 3 else axes.collections[0].get_offsets()
    assert len(drawn) == len(result.front)
    assert words_of(axes).count(NAME) == count


def test_a_trackers_pictures():
    search(callback=(tracker := sp.Tracker(["1*******", "00******"])), max_generations=4)
    assert tracker.plot_diversity().lines[0].get_ydata().tolist() == (
        tracker.history_frame()["diversity"].to_list()
    )
    assert np.allclose(tracker.plot_alleles().images[0].get_array().T, tracker.allele_frequencies)
    assert "Holland" in words_of(tracker.plot_schemata()[1])
    assert len(cells_of(tracker._repr_html_())) == 6
    search(callback=(tracker := sp.Tracker("1*******")), method=sp.GA(), max_generations=1)
    words = words_of(tracker.plot_schemata(patterns="1#######")[0])
    assert "does not hold" in words
    assert "Holland" not in words


def test_rules():
    frame = pd.DataFrame({NAME: np.arange(60.0)})
    model = sp.RuleClassifier(random_state=0)
    assert "first rule" not in model._repr_mimebundle_()["text/html"]
    model.fit(frame, np.where(frame[NAME] < 20, NAME, "other"))
    axes, (first, last) = model.plot(), model.rules_.rules
    assert sorted(bar.get_width() for bar in axes.patches) == [0, 0, 20, 40]
    assert NAME in words_of(axes)
    assert NAME in cells_of(model._repr_mimebundle_()["text/html"])[1][1]
    many = replace(model.rules_, rules=(first,) * 200 + (last,))
    assert "175 smaller rules" in many.plot().get_yticklabels()[-1].get_text()
    assert cells_of(many._repr_html_())[-1] == ["… and 141 more"]


def test_a_formulas_fit():
    frame = pd.DataFrame({NAME: np.linspace(1, 2, 30)})
    y = 3 * frame[NAME]
    model = sp.SymbolicRegressor(max_generations=1, random_state=0).fit(frame, y)
    axes = model.plot(frame, y)
    across, up = axes.lines[0].get_data()
    assert up == pytest.approx(3 * across)
    assert NAME in words_of(axes)
    assert ["chosen", str(model.front_.chosen)] in [
        row[:2] for row in cells_of(model._repr_mimebundle_()["text/html"])
    ]
    frame.iloc[:5] = np.nan
    assert "5 with no prediction" in words_of(model.plot(frame, y))


@pytest.fixture
def speciate(capfd, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    rows = [f"{n},{n / 2},{NAME if n < 15 else 'other'}" for n in range(40)]
    Path("t.csv").write_text("\n".join(["a,b,kind", *rows]))
    Path("model.py").write_text("def cost(v):\n    return v['x'].sum()\n")
    Path("p.toml").write_text(
        'function = "model.py:cost"\ndirection = "min"\nmax_evaluations = 30\nseed = 1\n'
        '[variables]\nx = {type = "boolean", length = 4}\n'
    )
    return lambda line: (run(line.split()), *capfd.readouterr())


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("rules t.csv", "1 rule for kind"),
        ("formula t.csv --target b --max-generations 1", "formula of each size"),
        ("network t.csv", NAME),
        ("network t.csv --target b", "predicted b"),
        ("optimize p.toml", "best so far"),
    ],
)
def test_commands_draw(speciate, line, shown):
    assert speciate(f"{line} --plot out.svg")[0] == 0
    assert shown in words_in("out.svg")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rules t.csv --plot t.csv", "different"),
        ("rules t.csv --plot m.png --save m.png", "different"),
        ("formula t.csv --plot nowhere/p.png", "Cannot write"),
        ("network t.csv --plot p.gif", ".svg"),
        ("optimize p.toml --plot p.png", "speciate[plot]"),
    ],
)
def test_a_bad_plot_is_refused_before_the_search(speciate, monkeypatch, line, cause):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, out, error = speciate(line)
    assert (bool(status), out, error.count("\n")) == (True, "", 1)
    assert cause in error


def test_frames_need_no_extra_and_pictures_name_theirs():
    done = python("""
import sys
sys.modules.update(matplotlib=None, pandas=None, pyarrow=None)
import speciate as sp
result = sp.maximize(sum, sp.Bits(8), method=sp.SimpleGA(), max_generations=2)
assert not {"polars", "speciate.analysis", "speciate.engine.drawing"} & set(sys.modules)
assert result.history_frame().shape == (3, 6)
try:
    result.plot()
except ImportError as error:
    print(error)
""")
    assert "speciate[plot]" in done.stdout


def test_a_file_name_is_not_axes():
    tracker = sp.Tracker(["1***", "0***"])
    result = sp.maximize(sum, sp.Bits(4), callback=tracker, max_generations=2, seed=1)
    for plot in result.plot, tracker.plot_diversity, tracker.plot_alleles, tracker.plot_schemata:
        with pytest.raises(InputError, match=r"not 'a\.png'\. To save"):
            plot("a.png")
    with pytest.raises(InputError, match="Mixed"):
        tracker.plot_alleles(block="x")
