"""`speciate formula`."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from speciate.cli import options
from speciate.cli.plots import save_plot
from speciate.cli.terminal import aligned, say, width, wrapped
from speciate.pictures import panels

if TYPE_CHECKING:
    from speciate.formulas.model import Front

_MOST_SIZES = 12


@options.learns
def formula(
    job: options.Job,
    functions: Annotated[
        str | None, Option(metavar="NAMES", help="What to build from, as in add,mul,exp,tanh.")
    ] = None,
    shorten: Annotated[
        int | None, Option(metavar="N", help="Take the best formula found of size N or less.")
    ] = None,
    max_size: Annotated[
        int | None, Option(metavar="N", help="The most functions, columns and constants.")
    ] = None,
    max_generations: Annotated[
        int | None, Option(metavar="N", help="A limit on each search.")
    ] = None,
) -> None:
    """Find a formula that predicts a column of numbers."""
    import numpy as np

    from speciate.cli.assessment import r2_lines
    from speciate.cli.training import deliver, describe_table, read_table, rows_used
    from speciate.cli.trials import plan_trial
    from speciate.formulas.fitting import learn_formulas
    from speciate.formulas.functions import choose_functions
    from speciate.formulas.model import MAX_SIZE
    from speciate.formulas.search.data import MOST_ROWS
    from speciate.tables.table import NumberColumn
    from speciate.tables.words import counted

    options.check_limit("--shorten", shorten, 1, MAX_SIZE)
    options.check_limit("--max-size", max_size, 1, MAX_SIZE)
    options.check_limit("--max-generations", max_generations)
    chosen = choose_functions(functions)
    data = read_table(job, "number")
    assert isinstance(data.target, NumberColumn)
    features, y, trial = data.features, data.target.values, plan_trial(data, job.seed)
    describe_table(data)

    def learn(rows: Any, seconds: float | None) -> "Front":
        front = learn_formulas(
            features.take(rows),
            y[rows],
            seed=job.seed,
            target=data.target.name,
            functions=chosen,
            max_size=max_size,
            max_seconds=seconds,
            max_generations=max_generations,
            threads=job.workers,
        )
        return front if shorten is None else front.within(shorten)

    by_fold, front = trial.learn(learn, job)
    ours = trial.predicted((found.chosen for found in by_fold), features)
    if undefined := int(np.isnan(ours).sum()):
        note = (
            f"The formulas had no value in {counted(undefined, 'test row')}, which both scores "
            "leave out."
        )
        trial = replace(trial, notes=(*trial.notes, note))
    equation, *meanings = front.chosen.to_text().split("\n")
    fitted = f"The formula above was then found from {rows_used(len(y), MOST_ROWS)}"
    ending = deliver(job, "formula", front.to_payload, fitted)
    say(
        *_folded(equation, "  ", "      "),
        *(text for meaning in meanings for text in wrapped(meaning, "  ", "    ")),
        "",
        *front_lines(front),
        "",
        *r2_lines(trial, features, y, ours, "formulas found this way"),
        "",
        *ending,
    )

    def draw() -> Any:
        fit, sizes = panels(1, 2)
        front.plot(sizes)
        return front.chosen.plot(features, y, fit)

    save_plot(job.plot, draw)


def front_lines(front: "Front") -> list[str]:
    """A table of the front, thinned out if it is long. A formula is cut off at the line's end."""
    from speciate.formulas.model import r2_text

    step = -(-len(front) // _MOST_SIZES)
    places = sorted({*range(0, len(front), step), front.pick, len(front) - 1})
    cells = [
        [f"{'* ' * (at == front.pick)}{front[at].size}", r2_text(front[at].r2)] for at in places
    ]
    leads = aligned([["size", "R2"], *cells], left=0)
    room = width() - len(leads[0]) - 2
    texts = ["formula", *(str(front[at]) for at in places)]
    texts = [text if len(text) <= room else text[: room - 3] + "..." for text in texts]
    title = "Formulas by size, with training R2. * is chosen; --shorten N takes another."
    return [*wrapped(title), *map("  ".join, zip(leads, texts, strict=True))]


def _folded(equation: str, first: str, rest: str) -> list[str]:
    """Lines that break only before a + or a -, so that no name or number is split."""
    lines = [first]
    for term in re.findall(r"(?:`[^`]*`|\[[^]]*\]|.)+?(?= [-+] |$)", equation):
        if lines[-1] != first and len(lines[-1] + term) > width():
            lines.append(rest + term[1:])
        else:
            lines[-1] += term
    return lines
