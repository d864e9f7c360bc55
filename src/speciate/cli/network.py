"""`speciate network`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from speciate.cli import options
from speciate.cli.plots import plot_confusion, save_plot
from speciate.cli.terminal import say, wrapped
from speciate.errors import InputError
from speciate.pictures import plot_predictions

if TYPE_CHECKING:
    from speciate.compiled.arrays import Array
    from speciate.networks.model import NetworkModel
    from speciate.tables.reading import Overrides, TrainingTable

_MOST_CODES = 10
_ROWS_A_CODE = 3
_OURS = "networks trained this way"


@options.learns
def network(
    job: options.Job,
    cost: options.Cost = None,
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
) -> None:
    """Train a neural network that predicts a column of a table."""
    from speciate.cli.assessment import Assessment, confusion, r2_lines
    from speciate.cli.costs import cost_matrix
    from speciate.cli.training import deliver, describe_table, read_table
    from speciate.cli.trials import plan_trial
    from speciate.networks.fitting import learn_network
    from speciate.tables.table import CategoryColumn

    sizes = None if hidden is None else _sizes(hidden)
    data = read_table(job, None)
    if _holds_codes(data, job.overrides):
        data = read_table(job, "category")
        note = "The target's few whole numbers were taken as classes; --number makes them amounts."
        data = replace(data, notes=(*data.notes, note))
    features, column = data.features, data.target
    y: Array = column.codes if isinstance(column, CategoryColumn) else column.values
    classes = column.spec.categories
    if cost and not classes:
        raise InputError("--cost needs a target of classes; --category reads numbers as classes.")
    costs, trial = cost_matrix(cost, classes), plan_trial(data, job.seed)
    describe_table(data)

    def learn(rows: Any, seconds: float | None) -> "NetworkModel":
        return learn_network(
            features.take(rows),
            y[rows],
            classes,
            seed=job.seed,
            target=column.name,
            costs=costs,
            hidden=sizes,
            activation=activation,
            training=training,
            max_seconds=seconds,
            threads=job.workers,
        )

    by_fold, model = trial.learn(learn, job)
    ours = trial.predicted(by_fold, features)
    if classes:
        tested = Assessment(trial, y, classes, costs).lines(ours, _OURS)
    else:
        tested = r2_lines(trial, features, y, ours, _OURS)
    fitted = f"The network above was then trained on all {len(y):,} rows"
    ending = deliver(job, "network", model.to_payload, fitted)
    say(*wrapped(model.to_text()), "", *tested, "", *ending)
    truth, title = trial.tested(y), f"Tested on rows not learned from ({trial.method})"
    if classes:
        save_plot(job.plot, lambda: plot_confusion(confusion(truth, ours, classes), classes, title))
    else:
        save_plot(job.plot, lambda: plot_predictions(truth, ours, column.name, title))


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
