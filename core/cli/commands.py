"""The list of commands, and what ``idatlab`` does when it is given none.

Typer makes a command from a function: the parameters become its flags, and the docstring becomes its ``--help``.
"""

from typing import Annotated

import typer

from ..support.version import __version__
from . import (
    app_command,
    data_commands,
    model_commands,
    smooth_command,
    study_commands,
    sweep_command,
    validation_commands,
)
from .output import print_rows

cli = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

# --help lists them in this order.
cli.command("app")(app_command.app)
cli.command("simulate")(data_commands.simulate)
cli.command("read")(data_commands.read)
cli.command("fit")(model_commands.fit)
cli.command("predict")(model_commands.predict)
cli.command("validate")(validation_commands.validate)
cli.command("score")(validation_commands.score)
cli.command("explain")(model_commands.explain)
cli.command("curves")(study_commands.curves)
cli.command("plan")(study_commands.plan)
cli.command("sweep")(sweep_command.sweep)
cli.command("smooth")(smooth_command.smooth)
cli.command("models")(model_commands.models)


@cli.callback(invoke_without_command=True)
def _before_any_command(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show it.")] = False
) -> None:
    """IDAT Lab: transformer regression for sparse longitudinal data. With no command, starts the app."""
    if version:
        print_rows([[__version__]])
        raise typer.Exit
    if context.invoked_subcommand is None:
        app_command.app()
