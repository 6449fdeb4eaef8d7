"""farm datasets"""

import textwrap

import click


@click.command()
def command() -> None:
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
