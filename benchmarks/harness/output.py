"""How a benchmark prints: Markdown tables of what it measured, and then whether each of its targets was met."""

import argparse
import os
import platform
from collections.abc import Callable, Mapping, Sequence

Targets = dict[str, bool]
"""Whether each target was met, by the line that describes it."""


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table, and an empty line."""
    rule = ["---"] * len(header)
    for row in (header, rule, *rows):
        print(f"| {' | '.join(row)} |")
    print()


def report(targets: Targets) -> int:
    """Print the machine and the targets, and return the exit status: 1 if any target was missed, and else 0."""
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    for target, is_met in targets.items():
        verdict = "met" if is_met else "MISSED"
        print(f"{verdict:6} {target}")
    return 0 if all(targets.values()) else 1


def run_parts(description: str | None, parts: Mapping[str, Sequence[Callable[[], Targets]]]) -> int:
    """Run the part of a benchmark that the command line names, or else all, and ``report`` their targets."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=list(parts))
    chosen = parser.parse_args().part

    targets: Targets = {}
    for part in parts if chosen is None else [chosen]:
        for measure in parts[part]:
            targets |= measure()
    return report(targets)
