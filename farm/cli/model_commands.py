"""The commands that fit, score and use models. Each parses, calls the library, and prints."""

from functools import partial
from typing import Any

import click

from farm.cli import options as cli
from farm.cli.main import lasting_imports
from farm.registry import (
    CLASSIFIERS,
    NO_SELECTOR,
    OWN_CLASSIFIERS,
    REGRESSORS,
    SELECTORS,
    SURVIVAL_MODELS,
    USUAL_CLASSIFIERS,
    USUAL_REGRESSORS,
    USUAL_SURVIVAL_MODELS,
    make,
)
from farm.study import flag_of, options_of


@cli.study_command("select")
@cli.data
@click.option("--selector", type=click.Choice(list(SELECTORS)), default="rules", show_default=True)
@cli.output("Save the identifiers, the selected columns and the target, in any table format.")
@click.option("--ranking", metavar="FILE", help="Save the whole ranking, with its reasons.")
@cli.plot("the ranking")
def select(
    data: str,
    selector: str,
    output: str | None,
    plot: str | None,
    ranking: str | None,
    options: dict[str, Any],
) -> None:
    """Rank the features of DATA, with the reason for each, and keep the best."""
    import farm
    from farm.cli.terminal import reporting, show
    from farm.data.opening import begin
    from farm.evaluation.folds import fitted
    from farm.models.task import Task
    from farm.saving.tables import save_table
    from farm.selection.base import ranking_document

    cli.check_outputs(output, ranking, plot=plot, inputs=[data, options.get("vocabulary")])
    with reporting():
        table, study = begin("select", data, options, declared=True)
        chosen = make(selector, SELECTORS, "The selector", study)
        study.refuse_unused({selector: chosen})
        task = Task.of(table, study)
        chosen = fitted(chosen, task.X, task.outcome, study.n_jobs)
        table, inputs = task.table.given, [task.table.declared.source]
        if output:
            schema = task.table.schema
            kept = {*task.identifiers, *chosen.selected_, *schema.outcome, schema.weight}
            save_table(table[[name for name in table if name in kept]], output, inputs)
        if ranking:
            save_table(chosen.ranking_.reset_index(), ranking, inputs)
        if plot:
            farm.plot.save_figure(farm.plot.feature_ranking(chosen), plot)
    show(ranking_document(chosen.ranking_, task.outcome, selector))


@cli.study_command("evaluate")
@cli.several_data
@cli.names(
    "--classifier",
    f"Of {', '.join(CLASSIFIERS)}; or all. With a time, of {', '.join(SURVIVAL_MODELS)}. For a "
    f"quantity, of {', '.join(REGRESSORS)}.  [default: {','.join(USUAL_CLASSIFIERS)}; "
    f"{','.join(USUAL_SURVIVAL_MODELS)}; {','.join(USUAL_REGRESSORS)}]",
)
@cli.names("--selector", f"Of {NO_SELECTOR}, {', '.join(SELECTORS)}.  [default: {NO_SELECTOR}]")
@cli.output("Save the scores with their intervals, in any table format.")
@click.option("--predictions", metavar="FILE", help="Save each held-out row's probabilities.")
@cli.plot("ROC and calibration; or scores by the number of features, or ranks across tables")
def evaluate(
    data: tuple[str, ...],
    classifier: tuple[str, ...],
    selector: tuple[str, ...],
    output: str | None,
    plot: str | None,
    predictions: str | None,
    options: dict[str, Any],
) -> None:
    """Cross-validate selectors and classifiers on each DATA, all on the same folds."""
    import pandas as pd

    with lasting_imports():
        import farm
        from farm.cli.terminal import reporting, show
        from farm.saving.tables import save_table

    cli.check_outputs(output, predictions, plot=plot, inputs=[*data, options.get("vocabulary")])

    def held_out_rows(found: Any) -> pd.DataFrame:
        rows = pd.concat({name: found.predictions(name) for name in found.models}, names=["model"])
        return rows.assign(row=rows["row"] + 1).reset_index(0)

    classifiers = "all" if classifier == ("all",) else classifier or None
    with reporting():
        result = farm.evaluate(
            cli.one_or_several(data), classifiers=classifiers, selectors=selector or None, **options
        )
        if output:
            result.save(output)
        if predictions:
            rows = result.stacked(held_out_rows) if data[1:] else held_out_rows(result)
            save_table(rows, predictions)
        if plot:
            if data[1:]:
                figure = farm.plot.tables_figure(result)
            elif result.has_several_counts:
                figure = farm.plot.scores_by_count(result)
            else:
                figure = farm.plot.evaluation_figure(result)
            farm.plot.save_figure(figure, plot)
        screen = result.presented()
    show(screen)
    cli.stop_if_any_failed(result)


@cli.study_command("train", "risk_groups")
@cli.data
@click.option(
    "--classifier", type=click.Choice(list(OWN_CLASSIFIERS)), default="fuzzy", show_default=True
)
@click.option(
    "--risk-groups", is_flag=True, help="Add three risk groups, with held-out event rates."
)
@cli.output("Save the model as .json, for `farm predict`.")
def train(
    data: str, classifier: str, risk_groups: bool, output: str | None, options: dict[str, Any]
) -> None:
    """Fit a model to all of DATA, show its rules, and save it."""
    from farm.cli.terminal import reporting, show
    from farm.data.opening import begin
    from farm.evaluation.folds import fitted
    from farm.evaluation.risk import held_out_groups
    from farm.models.model_file import save_model
    from farm.models.presentation import model_document
    from farm.models.task import Task
    from farm.saving.atomic import check_destination

    if output:
        if not output.lower().endswith(".json"):
            raise click.UsageError(f"A model is saved as JSON, so end {output} with .json.")
        check_destination(output, cli.files_read([data, options.get("vocabulary")]))
    call = "risk_groups" if risk_groups else "train"
    if unused := options.keys() - options_of(call):
        raise click.UsageError(f"{flag_of(min(unused))} needs --risk-groups.")
    with reporting():
        table, study = begin(call, data, options, declared=True)
        task, risk = Task.of(table, study, one_by_one=risk_groups), None
        what = f"With {task.outcome.subject}, the classifier"
        registry = {name: m for name, m in task.outcome.models.items() if name in OWN_CLASSIFIERS}
        model = make(classifier, registry, what, study)
        study.refuse_unused({classifier: model}, splits=risk_groups)
        if risk_groups:
            risk = held_out_groups(task, study, model)
            model = risk.model
        else:
            model = fitted(model, task.X, task.outcome, study.n_jobs)
        if output:
            save_model(model, output, [task.table.declared.source], risk.scale if risk else None)
    saving = f"Saved to {output}." if output else "Not saved; add -o model.json to keep it."
    ending = f"{saving} `farm evaluate` scores it on unseen rows."
    show([*model_document(model), *(risk.presented() if risk else []), [ending]])


@cli.study_command("predict")
@click.argument("model")
@cli.data
@click.option(
    "--explain", is_flag=True, help="Give the rules that each row fires, and their parts."
)
@cli.names("--keep", "Columns to copy beside the predictions. Identifiers always are.")
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Rows to show.  [default: 20; 5 explained]"
)
@cli.output("Save every row's prediction, in any table format; with --explain, a line a rule.")
@cli.plot("one row's contributions")
@click.option("--plot-row", type=click.IntRange(1), metavar="N", help="[default: 1]")
def predict(
    model: str,
    data: str,
    explain: bool,
    keep: tuple[str, ...],
    top: int | None,
    output: str | None,
    plot: str | None,
    plot_row: int | None,
    options: dict[str, Any],
) -> None:
    """Predict each row of DATA with a MODEL that `farm train` saved."""
    import farm
    from farm.cli.terminal import reporting, show
    from farm.data.opening import begin, read_whole
    from farm.models.model_file import load_predictor
    from farm.models.presentation import explanation_document, prediction_document
    from farm.saving.tables import save_table
    from farm.schema.table import Declarations

    if plot_row and not plot:
        raise click.UsageError("--plot-row needs --plot FILE.")
    cli.check_outputs(output, plot=plot, inputs=[data, model])
    with reporting():
        predictor = load_predictor(model)
        read = partial(read_whole, schema=predictor.model.schema_, as_written=keep)
        table, _ = begin("predict", data, options, read=read)
        saved = predictions = predictor.predict(table, keep)
        if explain:
            screen = explanation_document(predictor, predictions, table[: top or 5])
        else:
            screen = prediction_document(predictor, predictions, top or 20)
        if plot:
            if (plot_row := plot_row or 1) > len(table):
                raise click.UsageError(f"--plot-row is beyond the last row, {len(table):,}.")
            farm.plot.save_figure(
                farm.plot.contributions(predictor.model, table, plot_row - 1), plot
            )
        if output:
            if explain:
                saved = predictions.merge(
                    predictor.explain(table), "left", "row", suffixes=(" (input)", "")
                )
            save_table(saved, output, [Declarations.of(table).source])
    show(screen)


@cli.study_command("validate")
@click.argument("saved")
@cli.data
@cli.output("Save the figures with their intervals, in any table format.")
@cli.plot("discovery beside validation, or a model's ROC and calibration")
def validate(
    saved: str, data: str, output: str | None, plot: str | None, options: dict[str, Any]
) -> None:
    """Measure the rules or the model in SAVED on another cohort, DATA."""
    import farm
    from farm.cli.terminal import reporting, show

    cli.check_outputs(output, plot=plot, inputs=[data, saved])
    with reporting():
        result = farm.validate(saved, data, **options)
        if output:
            result.save(output)
        if plot:
            farm.plot.save_figure(farm.plot.validation_figure(result), plot)
        screen = result.presented()
    show(screen)
