"""The flags that say how a file is read. Each is made from a row of the table of reading options.

The flags come in four groups:

- ``ROLES`` say what each column holds, such as the id, the time or the outcome.
- ``TASK`` says what is predicted from what, such as the windows of the inputs and the outcome.
- ``CELLS`` say how the file and its cells are written, such as which sheet to read.
- ``SUBJECTS`` say how rows are combined into subjects, such as whether letter case matters in ids.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..reading.option_table import CELLS, ROLES, SUBJECTS, TASK, Option
from ..support.errors import flag_of
from .output import print_notes

if TYPE_CHECKING:
    from ..cohort.cohort import Cohort

__all__ = ["CELLS", "ROLES", "SUBJECTS", "TASK", "cohort_of", "with_flags"]

Command = Callable[..., None]


def with_flags(*groups: Mapping[str, Option]) -> Callable[[Command], Command]:
    """A decorator that adds the flags of these groups to a command.

    The command's last parameter must be ``**flags``. It receives only the flags that the user gave.
    """
    options: dict[str, Option] = {}
    for group in groups:
        options.update(group)

    def decorate(command: Command) -> Command:
        def run(**arguments: Any) -> None:
            for name in options:
                if arguments[name] is None or arguments[name] is False:
                    del arguments[name]
            command(**arguments)

        # Typer finds a command's flags in its signature, so ``run`` gets one in which they stand for ``**flags``.
        *declared, _flags = inspect.signature(command).parameters.values()
        parameters = [*declared, *map(_as_parameter, options.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        run.__doc__ = command.__doc__
        return run

    return decorate


def _as_parameter(option: Option) -> inspect.Parameter:
    """The keyword parameter from which Typer makes the option's flag."""
    value_type: Any = option.value_type
    if option.repeats:
        value_type = list[value_type]
    if value_type is bool:
        default = False
    else:
        value_type = value_type | None
        default = None
    flag = typer.Option(flag_of(option.name), metavar=option.placeholder, help=option.help)
    return inspect.Parameter(
        option.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[value_type, flag]
    )


def cohort_of(file: Path, flags: dict[str, Any], groupings: Sequence[str] = ()) -> "Cohort":
    """Read a file's cohort as the flags say, with these further groupings, and print its notes."""
    from ..reading.reader import read_cohort  # imports pandas, which --help does without

    flags = dict(flags, grouping=[*flags.get("grouping", []), *groupings])
    cohort = read_cohort(file, **flags)
    print_notes(cohort.notes)
    return cohort
