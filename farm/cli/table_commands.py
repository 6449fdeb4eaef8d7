"""The commands that describe a table. Each parses, calls the library, and prints."""

import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from farm.cli import options as cli
from farm.cli.main import lasting_imports


@cli.study_command("mine")
@cli.data
@cli.no_target
@cli.output("Save the rules: .csv, .tsv, .xlsx, .parquet, .md, .tex, .json or .pmml.")
@cli.plot("the findings and the best rules")
def mine(
    data: str, no_target: bool, output: str | None, plot: str | None, options: dict[str, Any]
) -> None:
    """Find and rank the rules of DATA, a file or a bundled table."""
    with lasting_imports():
        import farm
        from farm.cli.terminal import reporting, show
        from farm.discovery.mine import begin_mining, find_rules
        from farm.rules.presentation import findings_document, rules_document
        from farm.rules.ruleset import OWN_FORMATS

    inputs = [data, options.get("vocabulary")]
    cli.check_outputs(output, plot=plot, inputs=inputs, other_formats=OWN_FORMATS)
    with reporting():
        table, study = begin_mining(data, options, cli.takes_declared(no_target, options))
        rules = find_rules(table, study)
        if output:
            rules.save(output)
        if plot:
            farm.plot.save_figure(farm.plot.rules_figure(rules, table), plot)
        if study.findings_lead and not study.top:
            screen = findings_document(rules)
        else:
            screen = rules_document(rules, None if study.top else table)
    show(screen)


@cli.study_command("inspect")
@cli.data
@cli.output("Save the study as .toml or the terms as .json, to edit and pass back; or a table.")
@cli.plot("the terms over each column")
def inspect(data: str, output: str | None, plot: str | None, options: dict[str, Any]) -> None:
    """Show how each column of DATA is read, and its terms in the column's own units."""
    import numpy as np

    import farm
    from farm.cli.terminal import reporting, show
    from farm.data.opening import begin
    from farm.data.study_file import is_study_file, write_study_file
    from farm.errors import FarmError, UnsettledError
    from farm.fuzzy.vocabulary import Vocabulary, typed_table
    from farm.outcomes.kinds import outcome_of
    from farm.render import Grid, Lines
    from farm.saving.tables import save_table

    inputs = [data, options.get("vocabulary")]
    cli.check_outputs(output, plot=plot, inputs=inputs, other_formats=[".json", ".toml"])
    study_path = output if is_study_file(output) else None
    if study_path and data == "-":
        raise click.UsageError("A study file names its table, so save that as a file first.")
    with reporting():
        table, study = begin("inspect", data, options, declared=True)
        try:
            rows = typed_table(table, study)
        except UnsettledError as questions:
            if not study_path:
                raise
            write_study_file(study_path, data, study, str(questions))
            where = f"Wrote {study_path} with these questions, to answer there or by option."
            raise FarmError(f"{questions}\n{where}") from None
        fitted, outcome = Vocabulary.of_table(rows, study), outcome_of(rows, study)
        if study_path:
            write_study_file(study_path, data, study, rows, outcome.event)
        elif output and output.lower().endswith(".json"):
            fitted.save(output)
        elif output:
            save_table(fitted.to_frame(), output)
        if plot:
            farm.plot.save_figure(farm.plot.terms_figure(fitted, rows, study.target), plot)
    variables, lines = dict(zip(fitted.columns, fitted.variables, strict=True)), []
    for name, missing in rows.frame.isna().sum().items():
        role, terms = (
            "numeric" if name in outcome.roles else "left out",
            [fitted.left_out.get(name, "")],
        )
        if variable := variables.get(name):
            missing = np.isnan(rows.values[name]).sum()
            role, terms = variable.role, variable.descriptions
        roles = Lines([role, f"({outcome.roles[name]})"] if name in outcome.roles else [role])
        lines.append([name, roles, f"{missing:,}" if missing else "", Lines(terms)])
    grid = Grid(["column", "role", "missing", "terms (centre: where strongest)"], [], lines)
    show([[f"{len(rows):,} rows, {table.shape[1]:,} columns", *outcome.about_event()], [grid]])


@cli.study_command("compare")
@cli.several_data
@cli.no_target
@cli.output("Save the figures as a table.")
@click.option("--differences", metavar="FILE", help="Save the rules that only one finds.")
@click.option("--no-timing", is_flag=True, help="Skip the miners' times and memory.")
@cli.plot("the figures and the sweep, or the ranks across tables")
def compare(
    data: tuple[str, ...],
    no_target: bool,
    no_timing: bool,
    output: str | None,
    plot: str | None,
    differences: str | None,
    options: dict[str, Any],
) -> None:
    """Mine, select and classify crisp and fuzzy in each DATA, and show how the two differ."""
    with lasting_imports():
        import farm
        from farm.cli.terminal import reporting, show
        from farm.comparison.compare import compare_each
        from farm.saving.tables import save_table

    if no_timing and "sweep" in options:
        raise click.UsageError("Give --sweep or --no-timing, not both.")
    cli.check_outputs(output, differences, plot=plot, inputs=[*data, options.get("vocabulary")])
    with reporting():
        declared = cli.takes_declared(no_target, options)
        result = compare_each(cli.one_or_several(data), options, declared, timing=not no_timing)
        if output:
            result.save(output)
        if differences:
            save_table(result.differences, differences)
        if plot:
            draw = farm.plot.tables_figure if data[1:] else farm.plot.comparison_figure
            farm.plot.save_figure(draw(result), plot)
    show(result.presented())
    cli.stop_if_any_failed(result)


@cli.study_command("cluster")
@cli.data
@cli.no_target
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
@cli.output("Save each row's degrees: .csv, .tsv, .xlsx, .parquet, .md or .tex.")
@click.option("--profile", metavar="FILE", help="Save every term's share of each cluster.")
@cli.plot("pairs of quantities")
@cli.names("--plot-columns", "The quantities to draw.  [default: the nine most telling]")
def cluster(
    data: str,
    no_target: bool,
    m: float | None,
    border: float | None,
    output: str | None,
    profile: str | None,
    plot: str | None,
    plot_columns: tuple[str, ...],
    options: dict[str, Any],
) -> None:
    """Find fuzzy clusters among the rows of DATA, and compare them with the other method's."""
    from farm.cli.terminal import reporting, show
    from farm.cluster.clustering import find_clusters
    from farm.data.opening import begin
    from farm.notices import muted
    from farm.plot import cluster_pairs, save_figure
    from farm.saving.tables import save_table

    if plot_columns and not plot:
        raise click.UsageError("--plot-columns needs --plot FILE.")
    cli.check_outputs(output, profile, plot=plot, inputs=[data, options.get("vocabulary")])
    parameters = {
        "c-means": {} if m is None else {"m": m},
        "k-means": {} if border is None else {"border": border},
    }
    with reporting():
        declared = cli.takes_declared(no_target, options)
        table, study = begin("cluster", data, options, declared=declared)
        if border is not None and study.method != "k-means":
            raise click.UsageError("--border needs --method k-means.")
        found = find_clusters(table, study, **parameters.pop(study.method))
        [(method, keywords)] = parameters.items()
        with muted():
            study = replace(study, method=method, n_clusters=len(found))
            other = find_clusters(table, study, **keywords)
        screen = found.presented(other)
        if plot:
            save_figure(cluster_pairs(found, plot_columns), plot)
        if output:
            found.save(output)
        if profile:
            save_table(found.profile(), profile)
    show(screen)


USUAL_NAME = "report.html"


@cli.study_command("report")
@cli.data
@cli.no_target
@cli.output("The page.  [default: report.html, unless that exists]")
def report(data: str, no_target: bool, output: str | None, options: dict[str, Any]) -> None:
    """Write one HTML page about DATA, which works offline and holds none of its rows."""
    with lasting_imports():
        from farm.cli.terminal import console, reporting
        from farm.wording import printable

    if not output and Path(USUAL_NAME).exists():
        raise click.ClickException(f"{USUAL_NAME} exists; replace it with -o {USUAL_NAME}.")
    output = output or USUAL_NAME
    with reporting():
        with lasting_imports():
            from farm.data.opening import begin
            from farm.report.page import check_report_path, write_page

        inputs = [data, options.get("vocabulary"), options.get("validate")]
        check_report_path(output, cli.files_read(inputs))
        declared = cli.takes_declared(no_target, options)
        table, study = begin("report", data, options, declared=declared)
        write_page(table, output, study)
    console().print(f"Wrote {printable(output)}. Open it in any browser.", soft_wrap=True)


@click.command()
def datasets() -> None:
    """List the bundled tables. Any command takes one of their names as DATA."""
    from farm.data.bundled import catalogue, load_dataset

    entries = []
    for name, entry in catalogue().items():
        rows, columns = load_dataset(name).shape
        lines = [
            entry["title"],
            f"{rows} rows, {columns} columns; target: {entry['target']}; "
            f"positive class: {entry['positive']}"
            + f"; time: {entry.get('time')}"
            * ("time" in entry),
            *(f"Left out: {column} ({why})" for column, why in entry.get("ignore", {}).items()),
            f"{entry['credit']}. {entry['licence']}.",
        ]
        wrapped = "\n".join(textwrap.fill(line, 76) for line in lines)
        entries.append(f"{click.style(name, bold=True)}\n{textwrap.indent(wrapped, '  ')}")
    click.echo("\n\n".join(entries))
