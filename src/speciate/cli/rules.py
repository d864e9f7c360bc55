"""`speciate rules`."""

from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from speciate.cli import options
from speciate.cli.terminal import activity, remark, say, width, wrapped
from speciate.errors import check_count, check_number

if TYPE_CHECKING:
    from speciate.rules.model import RuleList
    from speciate.tables.reading import Overrides


@options.reads_table(options.column_options, options.file_options)
def rules(
    overrides: "Overrides",
    table: options.TablePath = None,
    example: options.Example = False,
    target: options.Target = None,
    seed: options.Seed = 0,
    save: options.Save = None,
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
) -> None:
    """Learn IF-THEN rules that predict a column of a table."""
    from speciate.cli.assessment import Trial, accuracy_lines
    from speciate.cli.training import check_destination, read_table
    from speciate.tables.model_files import save_model
    from speciate.tables.table import CategoryColumn
    from speciate.tables.words import counted

    started = perf_counter()
    check_count("--seed", seed, 0)
    for name, limit in (("--max-rules", max_rules), ("--max-conditions", max_conditions)):
        if limit is not None:
            check_count(name, limit)
    if workers is not None:
        check_count("--workers", workers, 1, 1024)
    if max_seconds is not None:
        check_number("--max-seconds", max_seconds, 0)
    check_destination(save, table)
    data = read_table(table, example, target, "category", overrides)
    assert isinstance(data.target, CategoryColumn)
    features, labels, classes = data.features, data.target.codes, data.target.categories
    trial = Trial.stratified(labels, seed)

    from speciate.rules.search import learn_rules  # only now, so that bad input is refused quickly

    def learn(rows: Any) -> "RuleList":
        return learn_rules(
            features.take(rows),
            labels[rows],
            classes,
            seed=seed,
            max_rules=max_rules,
            max_conditions=max_conditions,
            max_seconds=None if max_seconds is None else max_seconds / (len(trial.folds) + 1),
            threads=workers,
        )

    predicted = trial.run(lambda training, test: learn(training).predict(features.take(test)))
    with activity("Learning from all rows..."):
        model = replace(learn(slice(None)), target=data.target.name)
    if save is not None:
        save_model(save, "rules", model.to_payload())
    size = f"{counted(len(model.rules) - 1, 'rule')}, {counted(model.n_conditions, 'condition')}"
    saved = "" if save is None else f", and are saved in {save}"
    say(
        f"{size}. The first rule that matches a row decides it.",
        *rule_lines(model),
        "",
        *accuracy_lines(trial, labels, predicted, "rules learned this way"),
        *wrapped(f"The rules above were then refitted on all {len(labels):,} rows{saved}."),
    )
    remark(f"Took {perf_counter() - started:.1f} s.")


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
