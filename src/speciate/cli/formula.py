"""`speciate formula`."""

import re
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import aligned, remark, say, width, wrapped
from speciate.errors import check_count

if TYPE_CHECKING:
    from speciate.formulas.model import Front
    from speciate.tables.reading import Overrides

_MOST_SIZES = 12


@options.reads_table(options.column_options, options.file_options)
def formula(
    overrides: "Overrides",
    table: options.TablePath = None,
    example: options.Example = False,
    target: options.Target = None,
    seed: options.Seed = 0,
    save: options.Save = None,
    group: options.Group = None,
    time: options.Time = None,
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
    max_seconds: Annotated[
        float | None, Option(metavar="S", help="A time limit, shared among the searches.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Find a formula that predicts a column of numbers."""
    import numpy as np

    from speciate.cli.assessment import r2_lines
    from speciate.cli.training import check_destination, describe_table, read_table
    from speciate.cli.trials import plan_trial
    from speciate.formulas.fitting import learn_formulas
    from speciate.formulas.functions import choose_functions
    from speciate.formulas.linear import straight_line
    from speciate.formulas.model import MAX_SIZE
    from speciate.tables.model_files import save_model
    from speciate.tables.table import NumberColumn
    from speciate.tables.words import counted

    started = perf_counter()
    options.check_run(seed, workers, max_seconds)
    for name, limit, most in (
        ("--shorten", shorten, MAX_SIZE),
        ("--max-size", max_size, MAX_SIZE),
        ("--max-generations", max_generations, 2**62),
    ):
        if limit is not None:
            check_count(name, limit, 1, most)
    chosen = choose_functions(functions)
    check_destination(save, table)
    data = read_table(table, example, target, "number", overrides, group, time)
    assert isinstance(data.target, NumberColumn)
    features, y, trial = data.features, data.target.values, plan_trial(data, seed)
    describe_table(data)

    def learn(rows: Any, seconds: float | None) -> "Front":
        front = learn_formulas(
            features.take(rows),
            y[rows],
            seed=seed,
            target=data.target.name,
            functions=chosen,
            max_size=max_size,
            max_seconds=seconds,
            max_generations=max_generations,
            threads=workers,
        )
        return front if shorten is None else front.within(shorten)

    tested, front = trial.learn(learn, max_seconds, cluster)
    unseen = zip(tested, trial.held_out(features), strict=True)
    ours = np.concatenate([found.chosen.predict(rows) for found, rows in unseen])
    line = np.concatenate(
        [straight_line(features.take(a), y[a], features.take(b)) for a, b in trial.folds]
    )
    if save is not None:
        save_model(save, "formula", front.to_payload())

    if undefined := int(np.isnan(ours).sum()):
        note = (
            f"The formulas had no value in {counted(undefined, 'test row')}, which both scores "
            "leave out."
        )
        trial = replace(trial, notes=(*trial.notes, note))
    equation, *meanings = front.chosen.to_text().split("\n")
    saved = "" if save is None else f", and is saved in {save}"
    say(
        *_folded(equation, "  ", "      "),
        *(text for meaning in meanings for text in wrapped(meaning, "  ", "    ")),
        "",
        *front_lines(front),
        "",
        *r2_lines(trial, y, ours, line, "formulas found this way"),
        "",
        *wrapped(f"The formula above was then found from all {len(y):,} rows{saved}."),
    )
    remark(f"Took {perf_counter() - started:.1f} s.")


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
