"""farm validate"""

from typing import Any

import click

from farm.cli import options
from farm.cli.help import GroupedCommand
from farm.cli.reading import Data, basket_columns, table_argument


@click.command(cls=GroupedCommand)
@click.argument("saved")
@table_argument
@basket_columns
@options.cohort_names
@click.option("--target", metavar="COLUMN", help="The cohort's outcome.  [default: the saved name]")
@options.names("--ignore", "Columns to take as unknown.")
@options.together(options.positive, options.weight)
@options.output("Save the figures with their intervals, in any table format.")
@options.plot("discovery beside validation, or a model's ROC and calibration")
def command(saved: str, data: Data, output: str | None, plot: str | None, **settings: Any) -> None:
    """Measure the rules or the model in SAVED on another cohort, DATA."""
    import farm
    from farm.cli.outputs import check_outputs
    from farm.cli.terminal import console, reporting
    from farm.cli.validation_screen import validation_screen
    from farm.validation.validate import load_saved

    check_outputs(output, plot=plot, inputs=[data.source, saved])
    by, item = settings.pop("by"), settings.pop("item")
    with reporting():
        loaded = load_saved(saved)
        if not (schema := getattr(loaded, "schema_", None) or loaded.schema):
            table = data.baskets(by, item)
        else:
            table = data.load(schema)
        result = farm.validate(loaded, table, **settings)
        if output:
            result.save(output)
        if plot:
            farm.plot.save_figure(farm.plot.validation_figure(result), plot)
        screen = validation_screen(result)
    console().print(screen)
