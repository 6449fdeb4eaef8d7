"""farm train"""

from typing import Any

import click

from farm.cli import model_options, options
from farm.cli.reading import Data, table_argument
from farm.registry import OWN_CLASSIFIERS


@click.command()
@table_argument
@model_options.columns
@click.option(
    "--classifier", type=click.Choice(list(OWN_CLASSIFIERS)), default="fuzzy", show_default=True
)
@model_options.classifier_settings
@click.option("--max-conditions", type=int, metavar="N", help="In a rule.  [default: 3; mamdani 2]")
@options.crisp
@click.option(
    "--risk-groups", is_flag=True, help="Add three risk groups, with held-out event rates."
)
@options.together(model_options.positive, model_options.folds, model_options.group)
@options.together(options.jobs, options.seed)
@options.output("Save the model as .json, for `farm predict`.")
def command(
    data: Data,
    target: str | None,
    classifier: str,
    risk_groups: bool,
    positive: str | None,
    folds: int,
    n_jobs: int,
    seed: int,
    output: str | None,
    **settings: Any,
) -> None:
    """Fit a classifier to all of DATA, show its rules, and save it."""
    import farm
    from farm.cli.model_screen import model_screen
    from farm.cli.terminal import console, reporting
    from farm.data.declarations import Declarations
    from farm.evaluation.training import fitted
    from farm.fuzzy.preparation import Preparation, term_options
    from farm.models.model_file import save_model
    from farm.models.task import Task
    from farm.registry import make
    from farm.saving.atomic import check_destination

    if output:
        if not output.lower().endswith(".json"):
            raise click.UsageError(f"A model is saved as JSON, so end {output} with .json.")
        check_destination(output, [data.source, settings["vocabulary"]])
    if positive and not risk_groups:
        raise click.UsageError("--positive names the event of --risk-groups; add that too.")
    columns, group = options.column_keywords(settings), settings.pop("group")
    settings |= term_options(columns)
    settings["order"] = settings["order"] or None
    model = make(
        classifier, OWN_CLASSIFIERS, "The classifier", **settings, random_state=seed % 2**32
    )
    model_options.refuse_unused(model, classifier, settings)
    with reporting():
        table, risk = data.load(), None
        if risk_groups:
            splitting = {
                "folds": folds,
                "positive": positive,
                "seed": seed,
                "n_jobs": n_jobs,
                "group": group,
            }
            risk = farm.risk_groups(table, target, classifier=model, **columns, **splitting)
            model = risk.model
        else:
            task = Task.of(table, Preparation.of(target, n_jobs, **columns), group)
            model = fitted(model, task.X, task.y, n_jobs)
        if output:
            save_model(model, output, [Declarations.of(table).source], risk and risk.scale)
    console().print(model_screen(model, risk, output))
