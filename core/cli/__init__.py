"""The command line. Results go to standard output; notes and progress go to standard error."""

import errno
import io
import sys

from ..support.errors import IDATLabError
from .commands import cli
from .output import unwritable_output


def main() -> None:
    """The ``idatlab`` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
        # Under PYTHONUNBUFFERED a write may take only part of the text, and nothing says so. A buffer raises.
        if isinstance(sys.stdout.buffer, io.RawIOBase):
            sys.stdout = io.TextIOWrapper(io.BufferedWriter(sys.stdout.buffer), encoding="utf-8", newline="\n")
    try:
        cli(prog_name="idatlab")
    except IDATLabError as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except OSError as error:  # commands word their own, but --help is printed by a library
        if error.errno != errno.ENOSPC:
            raise
        print(f"Error: {unwritable_output(error)}", file=sys.stderr)
        raise SystemExit(2) from None
    except MemoryError:
        print("Error: The computer ran out of memory. Close other programs, or use fewer subjects.", file=sys.stderr)
        raise SystemExit(2) from None
