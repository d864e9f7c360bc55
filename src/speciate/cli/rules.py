"""`speciate rules`."""

import math
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import aligned, remark, say, width, wrapped
from speciate.errors import check_count

if TYPE_CHECKING:
    from speciate.cli.assessment import Assessment
    from speciate.compiled.arrays import Array
    from speciate.rules.model import RuleList
    from speciate.tables.reading import Overrides

_MOST_SIZES = 20


@options.reads_table(options.column_options, options.file_options)
def rules(
    overrides: "Overrides",
    table: options.TablePath = None,
    example: options.Example = False,
    target: options.Target = None,
    seed: options.Seed = 0,
    save: options.Save = None,
    cost: options.Cost = None,
    group: options.Group = None,
    time: options.Time = None,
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
    max_seconds: Annotated[
        float | None, Option(metavar="S", help="A time limit, shared among the searches.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
) -> None:
    """Learn IF-THEN rules that predict a column of a table."""
    import numpy as np

    from speciate.cli.assessment import Assessment
    from speciate.cli.costs import cost_matrix
    from speciate.cli.training import check_destination, describe_table, read_table
    from speciate.cli.trials import plan_trial
    from speciate.tables.model_files import save_model
    from speciate.tables.table import CategoryColumn
    from speciate.tables.words import counted

    started = perf_counter()
    options.check_run(seed, workers, max_seconds)
    for name, limit in (("--max-rules", max_rules), ("--max-conditions", max_conditions)):
        if limit is not None:
            check_count(name, limit)
    if shorten is not None:
        check_count("--shorten", shorten, 0)
    check_destination(save, table)
    data = read_table(table, example, target, "category", overrides, group, time)
    assert isinstance(data.target, CategoryColumn)
    features, labels, classes = data.features, data.target.codes, data.target.categories
    costs, trial = cost_matrix(cost, classes), plan_trial(data, seed)
    describe_table(data)

    from speciate.rules.search.learning import (
        learn_rules,
    )  # only now, so that bad input is refused quickly
    from speciate.rules.tradeoff import shorter_lists

    def learn(rows: Any, seconds: float | None) -> list["RuleList"]:
        """The rules for these rows come last, after any shorter versions."""
        model = learn_rules(
            training := features.take(rows),
            labels[rows],
            classes,
            seed=seed,
            costs=costs,
            max_rules=max_rules,
            max_conditions=max_conditions,
            max_seconds=seconds,
            threads=workers,
        )
        if not sizes and shorten is None:
            return [model]
        stakes = None if costs is None else costs.sum(axis=1)[labels[rows]]
        stakes = stakes if stakes is not None and stakes.any() else None
        versions = shorter_lists(model, training, labels[rows], stakes)
        return [one for one in versions if shorten is None or one.n_conditions <= shorten]

    by_fold, versions = trial.learn(learn, max_seconds, cluster)
    tested = list(zip(by_fold, trial.held_out(features), strict=True))

    def predicted(most: float = math.inf) -> "Array":
        """For the test rows, by each fold's longest version within `most` conditions."""
        return np.concatenate(
            [[v for v in found if v.n_conditions <= most][-1].predict(t) for found, t in tested]
        )

    model = replace(versions[-1], target=data.target.name)
    assessment = Assessment(trial, labels, classes, costs)
    if save is not None:
        save_model(save, "rules", model.to_payload())
    size = f"{counted(len(model.rules) - 1, 'rule')}, {counted(model.n_conditions, 'condition')}"
    saved = "" if save is None else f", and are saved in {save}"
    say(
        f"{size}. The first rule that matches a row decides it.",
        *rule_lines(model),
        "",
        *assessment.lines(predicted(), "rules learned this way"),
        *(_size_lines(versions, predicted, assessment) if sizes else ()),
        "",
        *wrapped(f"The rules above were then refitted on all {len(labels):,} rows{saved}."),
    )
    remark(f"Took {perf_counter() - started:.1f} s.")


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
