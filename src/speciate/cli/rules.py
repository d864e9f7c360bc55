"""`speciate rules`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from speciate.cli import options
from speciate.cli.plots import save_plot
from speciate.cli.terminal import aligned, say, width, wrapped

if TYPE_CHECKING:
    from speciate.cli.assessment import Assessment
    from speciate.compiled.arrays import Array
    from speciate.rules.model import RuleList

_MOST_SIZES = 20


@options.learns
def rules(
    job: options.Job,
    cost: options.Cost = None,
    sizes: Annotated[
        bool, Option("--sizes", help="Also test shorter versions of the rules.")
    ] = False,
    shorten: Annotated[
        int | None, Option(metavar="N", help="Take the version with at most N conditions.")
    ] = None,
    max_rules: Annotated[
        int | None, Option(metavar="N", help="The most rules, besides the default rule.")
    ] = None,
    max_conditions: Annotated[
        int | None, Option(metavar="N", help="The most conditions over all rules.")
    ] = None,
) -> None:
    """Learn IF-THEN rules that predict a column of a table."""
    from speciate.cli.assessment import Assessment
    from speciate.cli.costs import cost_matrix
    from speciate.cli.training import deliver, describe_table, read_table, rows_used
    from speciate.cli.trials import plan_trial
    from speciate.tables.table import CategoryColumn
    from speciate.tables.words import counted

    options.check_limit("--max-rules", max_rules)
    options.check_limit("--max-conditions", max_conditions)
    options.check_limit("--shorten", shorten, 0)
    data = read_table(job, "category")
    assert isinstance(data.target, CategoryColumn)
    features, labels, classes = data.features, data.target.codes, data.target.categories
    costs, trial = cost_matrix(cost, classes), plan_trial(data, job.seed)
    describe_table(data)

    # Only now, so that bad input is refused quickly.
    from speciate.rules.search.learning import SEARCH_ROWS, learn_rules, row_stakes
    from speciate.rules.tradeoff import shorter_lists

    def learn(rows: Any, seconds: float | None) -> list["RuleList"]:
        """The rules for these rows come last, after any shorter versions."""
        model = learn_rules(
            training := features.take(rows),
            labels[rows],
            classes,
            seed=job.seed,
            costs=costs,
            max_rules=max_rules,
            max_conditions=max_conditions,
            max_seconds=seconds,
            threads=job.workers,
        )
        if not sizes and shorten is None:
            return [model]
        stakes = None if costs is None else row_stakes(labels[rows], None, costs)
        versions = shorter_lists(model, training, labels[rows], stakes)
        return [one for one in versions if shorten is None or one.n_conditions <= shorten]

    by_fold, versions = trial.learn(learn, job)

    def predicted(most: float = math.inf) -> "Array":
        """For the test rows, by each fold's longest version within `most` conditions."""
        fitting = ([one for one in found if one.n_conditions <= most] for found in by_fold)
        return trial.predicted((lists[-1] for lists in fitting), features)

    model = replace(versions[-1], target=data.target.name)
    assessment = Assessment(trial, labels, classes, costs)
    size = f"{counted(len(model.rules) - 1, 'rule')}, {counted(model.n_conditions, 'condition')}"
    fitted = f"The rules above were then refitted on {rows_used(len(labels), SEARCH_ROWS)}"
    ending = deliver(job, "rules", model.to_payload, fitted)
    say(
        f"{size}. The first rule that matches a row decides it.",
        *rule_lines(model),
        "",
        *assessment.lines(predicted(), "rules learned this way"),
        *(_size_lines(versions, predicted, assessment) if sizes else ()),
        "",
        *ending,
    )
    save_plot(job.plot, model.plot)


def _size_lines(
    versions: list["RuleList"], predicted: Callable[[float], "Array"], assessment: "Assessment"
) -> list[str]:
    with_cost = assessment.costs is not None
    rows = [["conditions", "rules", "accuracy", *["cost per row"] * with_cost]]
    step = math.ceil(len(versions) / _MOST_SIZES)
    for version in [*versions[:-1:step], versions[-1]]:
        answers = predicted(math.inf if version is versions[-1] else version.n_conditions)
        row = [f"{version.n_conditions:,}", f"{len(version.rules) - 1:,}"]
        rows.append([*row, assessment.accuracy(answers)])
        if with_cost:
            rows[-1].append(assessment.cost(answers))
    title = "Shorter versions, tested the same way. --shorten CONDITIONS takes one."
    return ["", *wrapped(title), *aligned(rows, left=0)]


def rule_lines(model: "RuleList") -> list[str]:
    """The model's text, with a line for each condition of a rule that is too long for one."""
    text = iter(str(model).split("\n"))
    lines = []
    for rule in model.rules[:-1]:
        tests, verdict = next(text), next(text)
        if len(tests) <= width():
            lines.append(tests)
        else:
            lead = tests[: tests.index("IF ") + 3]
            for condition in rule.conditions:
                lines += wrapped(condition.describe(model.schema), lead, " " * (len(lead) + 2))
                lead = " " * tests.index("IF ") + "AND "
        lines.append(verdict)
    return [*lines, *text]
