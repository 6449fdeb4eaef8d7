"""Options that select, evaluate and train share."""

from typing import Any

import click

from farm.cli import options

columns = options.together(options.target, options.columns)
outcome = options.together(options.time, options.positive)
n_features = click.option(
    "--n-features", type=int, metavar="N", help="Features to select.  [default: chosen]"
)
group = click.option(
    "--group", metavar="COLUMN", help="Keep rows that share its value in one fold."
)
folds = click.option("--folds", default=10, show_default=True, help="For cross-validation.")
max_rules = click.option(
    "--max-rules", type=int, metavar="N", help="[default: 5 for each class; 10 with a time]"
)
classifier_settings = options.together(
    max_rules,
    click.option(
        "--class-weight", type=click.Choice(["balanced"]), help="Let each class count equally."
    ),
    options.names("--order", "The classes from lowest to highest, for mamdani."),
)


def refuse_unused(estimator: Any, name: str, settings: dict[str, object]) -> None:
    """An option that the user typed must not be dropped in silence."""
    context, taken = click.get_current_context(), estimator.get_params(deep=False)
    for option in settings.keys() - taken.keys():
        if context.get_parameter_source(option) == click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{option.replace('_', '-')} does not apply to {name}.")
