"""`speciate network`."""

from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import remark, say, wrapped
from speciate.errors import InputError

if TYPE_CHECKING:
    from speciate.compiled.arrays import Array
    from speciate.networks.model import NetworkModel
    from speciate.tables.reading import Overrides, TrainingTable

_MOST_CODES = 10
_ROWS_A_CODE = 3
_OURS = "networks trained this way"


@options.reads_table(options.column_options, options.file_options)
def network(
    overrides: "Overrides",
    table: options.TablePath = None,
    example: options.Example = False,
    target: options.Target = None,
    seed: options.Seed = 0,
    save: options.Save = None,
    cost: options.Cost = None,
    group: options.Group = None,
    time: options.Time = None,
    hidden: Annotated[
        str | None, Option(metavar="SIZES", help="The units in each hidden layer, as in 32,16.")
    ] = None,
    activation: Annotated[
        Literal["relu", "tanh", "sigmoid"],
        Option(metavar="NAME", case_sensitive=False, help="relu, tanh or sigmoid."),
    ] = "relu",
    training: Annotated[
        Literal["backpropagation", "online", "evolution", "baldwinian", "lamarckian"],
        Option(
            metavar="WAY",
            case_sensitive=False,
            help="backpropagation, online, evolution, baldwinian or lamarckian.",
        ),
    ] = "backpropagation",
    max_seconds: Annotated[
        float | None, Option(metavar="S", help="A time limit, shared among the networks.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Train a neural network that predicts a column of a table."""
    import numpy as np

    from speciate.cli.assessment import Assessment, r2_lines
    from speciate.cli.costs import cost_matrix
    from speciate.cli.training import check_destination, describe_table, read_table
    from speciate.cli.trials import plan_trial
    from speciate.networks.fitting import learn_network
    from speciate.tables.model_files import save_model
    from speciate.tables.table import CategoryColumn

    started = perf_counter()
    options.check_run(seed, workers, max_seconds)
    sizes = None if hidden is None else _sizes(hidden)
    check_destination(save, table)
    data = read_table(table, example, target, None, overrides, group, time)
    if _holds_codes(data, overrides):
        data = read_table(table, example, target, "category", overrides, group, time)
        note = "The target's few whole numbers were taken as classes; --number makes them amounts."
        data = replace(data, notes=(*data.notes, note))
    features, column = data.features, data.target
    y: Array = column.codes if isinstance(column, CategoryColumn) else column.values
    classes = column.spec.categories
    if cost and not classes:
        raise InputError("--cost needs a target of classes; --category reads numbers as classes.")
    costs, trial = cost_matrix(cost, classes), plan_trial(data, seed)
    describe_table(data)

    def learn(rows: Any, seconds: float | None) -> "NetworkModel":
        return learn_network(
            features.take(rows),
            y[rows],
            classes,
            seed=seed,
            target=column.name,
            costs=costs,
            hidden=sizes,
            activation=activation,
            training=training,
            max_seconds=seconds,
            threads=workers,
        )

    by_fold, model = trial.learn(learn, max_seconds, cluster)
    unseen = zip(by_fold, trial.held_out(features), strict=True)
    ours = np.concatenate([found.predict(rows) for found, rows in unseen])
    if classes:
        tested = Assessment(trial, y, classes, costs).lines(ours, _OURS)
    else:
        from speciate.formulas.linear import straight_line

        line = [straight_line(features.take(a), y[a], features.take(b)) for a, b in trial.folds]
        tested = r2_lines(trial, y, ours, np.concatenate(line), _OURS)
    if save is not None:
        save_model(save, "network", model.to_payload())
    saved = "" if save is None else f", and is saved in {save}"
    say(
        *wrapped(model.to_text()),
        "",
        *tested,
        "",
        *wrapped(f"The network above was then trained on all {len(y):,} rows{saved}."),
    )
    remark(f"Took {perf_counter() - started:.1f} s.")


def _sizes(text: str) -> tuple[int, ...]:
    try:
        sizes = tuple(int(size) for size in text.replace(",", " ").split())
    except ValueError:
        sizes = ()
    if min(sizes, default=0) < 1:
        raise InputError(f"--hidden takes whole numbers above 0, as in 32,16, not {text!r}.")
    return sizes


def _holds_codes(data: "TrainingTable", overrides: "Overrides") -> bool:
    """Whether a target of numbers is likelier classes, as 0 and 1 are, than amounts."""
    import numpy as np

    from speciate.tables.table import NumberColumn
    from speciate.tables.words import fold_name

    target = data.target
    told = fold_name(target.name) in map(fold_name, overrides.kinds)
    if told or not isinstance(target, NumberColumn):
        return False
    values = np.unique(target.values)
    few = len(values) <= min(_MOST_CODES, max(2, len(target) // _ROWS_A_CODE))
    return few and bool((values == values.round()).all())
