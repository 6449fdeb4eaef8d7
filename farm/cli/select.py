"""farm select"""

from typing import Any

import click

from farm.cli import model_options, options
from farm.cli.help import GroupedCommand
from farm.cli.reading import Data, table_argument
from farm.registry import SELECTORS


@click.command(cls=GroupedCommand)
@table_argument
@options.together(model_options.columns, model_options.outcome)
@click.option("--selector", type=click.Choice(list(SELECTORS)), default="rules", show_default=True)
@options.together(model_options.n_features, options.crisp)
@click.option("--threshold", type=float, metavar="R", help="For correlation.  [default: 0.9]")
@click.option("--min-support", type=float, metavar="SHARE", help="For redundancy.  [default: 0.3]")
@click.option("--min-confidence", type=float, metavar="SHARE", help="Likewise.  [default: 0.9]")
@options.together(options.jobs, options.seed)
@options.output("Save the identifiers, the selected columns and the target, in any table format.")
@click.option("--ranking", metavar="FILE", help="Save the whole ranking, with its reasons.")
@options.plot("the ranking")
def command(
    data: Data,
    target: str | None,
    time: str | None,
    horizon: float | None,
    positive: str | None,
    selector: str,
    n_jobs: int,
    seed: int,
    output: str | None,
    plot: str | None,
    ranking: str | None,
    **settings: Any,
) -> None:
    """Rank the features of DATA, with the reason for each, and keep the best."""
    import farm
    from farm.cli.outputs import check_outputs
    from farm.cli.selection_screen import selection_screen
    from farm.cli.terminal import console, reporting
    from farm.evaluation.training import fitted
    from farm.fuzzy.preparation import Preparation, term_options
    from farm.models.task import Task
    from farm.registry import make
    from farm.saving.tables import save_table

    check_outputs(output, ranking, plot=plot, inputs=[data.source, settings["vocabulary"]])
    columns = options.column_keywords(settings)
    chosen = make(
        selector,
        SELECTORS,
        "The selector",
        **settings,
        **term_options(columns),
        random_state=seed % 2**32,
    )
    model_options.refuse_unused(chosen, selector, settings)
    with reporting():
        preparation = Preparation.of(target, n_jobs, time=time, positive=positive, **columns)
        task = Task.of(data.load(), preparation, horizon=horizon)
        chosen = fitted(chosen, task.X, task.y, n_jobs, horizon)
        table, inputs = task.table.given, [task.table.declared.source]
        if output:
            schema = task.table.schema
            kept = {*task.identifiers, *chosen.selected_, *schema.outcome, schema.weight}
            save_table(table[[name for name in table if name in kept]], output, inputs)
        if ranking:
            save_table(chosen.ranking_.reset_index(), ranking, inputs)
        if plot:
            farm.plot.save_figure(farm.plot.feature_ranking(chosen), plot)
    console().print(selection_screen(chosen.ranking_, task.name, selector))
