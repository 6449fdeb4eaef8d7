"""`--help` in groups, with the options that most people want first."""

import click

# Any other option is a common one.
GROUPS = {
    "Time to an event": "time horizon",
    "Which rules": "antecedent consequent require_antecedent require_consequent min_antecedent "
    "max_antecedent min_consequent max_consequent wide_terms t_norm prune alpha bootstrap sort",
    "Columns and terms": "no_target categorical use ordered weight n_terms cuts scale vocabulary",
    "Reading the file": "sheet delimiter header skip_rows decimal encoding missing transpose "
    "baskets by item",
    "Running": "limit memory scheduler n_jobs seed",
}
_GROUP_OF = {name: title for title, names in GROUPS.items() for name in names.split()}


class GroupedCommand(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ["Options", *GROUPS]}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                title = "Running" if parameter.is_eager else _GROUP_OF.get(str(parameter.name))
                sections[title or "Options"].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
