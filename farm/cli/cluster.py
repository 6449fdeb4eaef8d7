"""farm cluster"""

from typing import Any

import click

from farm.cli import options
from farm.cli.help import GroupedCommand
from farm.cli.reading import Data, table_argument

OWN_OPTION = {"c-means": "m", "k-means": "border"}


@click.command(cls=GroupedCommand)
@table_argument
@options.together(options.target, options.no_target, options.columns)
@click.option(
    "--n-clusters", type=int, metavar="N", help="[default: 2 to 8, by the Xie-Beni index]"
)
@click.option(
    "--method",
    type=click.Choice(list(OWN_OPTION), case_sensitive=False),
    default="c-means",
    show_default=True,
    help="The other is compared with it.",
)
@click.option(
    "--m",
    type=float,
    metavar="M",
    help="Fuzziness of c-means, above 1.  [default: 2, or less where centres would collapse]",
)
@click.option(
    "--border",
    type=float,
    metavar="SHARE",
    help="In k-means, a centre this much farther than the nearest shares a row.  [default: 0.1]",
)
@click.option(
    "--cut", default=0.25, metavar="DEGREE", show_default=True, help="For overlapping sizes."
)
@options.together(options.jobs, options.seed)
@options.output("Save each row's degrees: .csv, .tsv, .xlsx, .parquet, .md or .tex.")
@click.option("--profile", metavar="FILE", help="Save every term's share of each cluster.")
@options.plot("pairs of quantities")
@options.names("--plot-columns", "The quantities to draw.  [default: the nine most telling]")
def command(
    data: Data,
    target: str | None,
    no_target: bool,
    n_clusters: int | None,
    method: str,
    output: str | None,
    profile: str | None,
    plot: str | None,
    plot_columns: tuple[str, ...],
    **settings: Any,
) -> None:
    """Find fuzzy clusters among the rows of DATA, and say what each holds."""
    import farm
    from farm.cli.cluster_screen import cluster_screen
    from farm.cli.outputs import check_outputs
    from farm.cli.terminal import console, reporting
    from farm.notices import muted
    from farm.plot import cluster_pairs, save_figure
    from farm.saving.tables import save_table

    if plot_columns and not plot:
        raise click.UsageError("--plot-columns needs --plot FILE.")
    check_outputs(output, profile, plot=plot, inputs=[data.source, settings["vocabulary"]])
    own = {
        name: {} if (value := settings.pop(option)) is None else {option: value}
        for name, option in OWN_OPTION.items()
    }
    with reporting():
        table = data.load()
        settings["target"] = options.chosen_target(table, target, no_target)
        table.attrs.pop("target", None)  # or the library would take it in spite of --no-target
        count = "auto" if n_clusters is None else n_clusters
        found = farm.cluster_table(
            table, n_clusters=count, method=method, **own.pop(method), **settings
        )
        [(method, keywords)] = own.items()
        with muted():
            other = farm.cluster_table(
                table, n_clusters=len(found), method=method, **keywords, **settings
            )
        screen = cluster_screen(found, other)
        if plot:
            save_figure(cluster_pairs(found, plot_columns), plot)
        if output:
            found.save(output)
        if profile:
            save_table(found.profile(), profile)
    console().print(screen)
