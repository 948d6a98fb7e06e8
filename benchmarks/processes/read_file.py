"""Read a cohort in a new process, and print what that took as JSON. ``benchmarks.reading`` runs it.

python -m benchmarks.processes.read_file FILE OPTIONS_AS_JSON
"""

import json
import sys
import time

import psutil

from core import read_cohort


def main(file: str, options: str) -> None:
    megabytes_before = psutil.Process().memory_info().rss / 1e6
    start = time.perf_counter()
    cohort = read_cohort(file, **json.loads(options))
    seconds = time.perf_counter() - start
    print(json.dumps({"visits": len(cohort.times), "seconds": seconds, "megabytes_before": megabytes_before}))


if __name__ == "__main__":
    main(*sys.argv[1:])
