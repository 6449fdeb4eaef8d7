"""farm inspect"""

from typing import Any

import click

from farm.cli import options
from farm.cli.reading import Data, table_argument


@click.command()
@table_argument
@options.together(options.target, options.ignore, options.categorical)
@options.together(options.n_terms, options.vocabulary, options.jobs)
@options.output("Save the vocabulary as .json, to edit and pass back, or its terms as a table.")
@options.plot("the terms over each column")
def command(
    data: Data,
    target: str | None,
    vocabulary: str | None,
    output: str | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Show how each column of DATA is read, and its terms in the column's own units."""
    import farm
    from farm.cli.outputs import check_outputs
    from farm.cli.terminal import console, plain_table, printable, reporting
    from farm.fuzzy.vocabulary import Vocabulary
    from farm.saving.tables import save_table

    check_outputs(output, plot=plot, inputs=[data.source, vocabulary], other_formats=[".json"])
    with reporting():
        table = data.load()
        target = options.chosen_target(table, target)
        fitted = Vocabulary.fit(table, target=target, given=vocabulary, **settings)
        if output and output.lower().endswith(".json"):
            fitted.save(output)
        elif output:
            save_table(fitted.to_frame(), output)
        if plot:
            farm.plot.save_figure(farm.plot.terms_figure(fitted, table, target), plot)
    variables = dict(zip(fitted.columns, fitted.variables, strict=True))
    target_name = fitted[target].name if target else None
    screen = plain_table("column", "role", "missing", "terms (centre: where strongest)")
    for name, missing in table.isna().sum().items():
        if variable := variables.get(name):
            role = variable.role + ("\n(target)" if name == target_name else "")
            terms = "\n".join(map(printable, variable.descriptions))
        else:
            role, terms = "left out", printable(fitted.left_out[name])
        screen.add_row(printable(name), role, f"{missing:,}" if missing else "", terms)
    console().print(f"{len(table):,} rows, {table.shape[1]:,} columns\n")
    console().print(screen)
