"""The command line. Results go to standard output; notes and progress go to standard error.

``commands`` lists the commands, and each ``*_command`` or ``*_commands`` module holds the commands on one topic. A
command imports what it needs inside its own body, so that ``--help`` waits for neither pandas nor torch.
"""

import errno
import os
import sys
from pathlib import Path
from typing import NoReturn

from ..support.errors import IDATLabError
from .commands import cli
from .output import abandon_output, prepare_output

_ERROR_STATUS = 2


def main() -> None:
    """Run the ``idatlab`` command. An error that the user can fix ends it with one line, and no traceback."""
    prepare_output()
    try:
        cli(_arguments(), prog_name="idatlab")
    except IDATLabError as error:
        _exit_with_error(str(error))
    except OSError as error:
        # Commands report a full disk themselves, but --help is printed by Typer.
        if error.errno != errno.ENOSPC:
            raise
        _exit_with_error(str(abandon_output(error)))
    except MemoryError:
        _exit_with_error("The computer ran out of memory. Close other programs, or use fewer subjects.")


def _arguments() -> list[str]:
    """The command's arguments. A leading ~/ is the user's folder, even where the shell has not replaced it.

    On Windows, Typer would also expand variables and wildcards, even quoted ones. So the code for a missing value in
    ``--missing "*"`` would become the names of the folder's files.
    """
    arguments = []
    for argument in sys.argv[1:]:
        is_in_home = argument.startswith(("~/", f"~{os.sep}"))
        arguments.append(str(Path(argument).expanduser()) if is_in_home else argument)
    return arguments


def _exit_with_error(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    raise SystemExit(_ERROR_STATUS) from None
