"""Time the Inspect page's views in a new process, and print them as JSON. ``benchmarks.inspection`` runs it.

The page shows the run that is stored under IDATLAB_HOME. This module must not import torch, because the first view
pays for that import in a real app.
"""

import json
import resource
import sys

from benchmarks.harness.page_script import app_about_to_show, labelled, seconds_to_draw


def main() -> None:
    app = app_about_to_show("inspection")
    seconds = {"First view": seconds_to_draw(app, "First view")}

    labelled(app.selectbox, "Head").set_value(2)
    seconds["Another head"] = seconds_to_draw(app, "Another head")

    for view, section in (("What matters", "What matters"), ("Clusters, with PCA", "Clusters")):
        app.segmented_control[0].set_value(section)
        seconds[view] = seconds_to_draw(app, view)

    print(json.dumps({"seconds": seconds, "megabytes": _peak_megabytes()}))


def _peak_megabytes() -> float:
    """An upper bound on this process's peak memory: on Linux the count can start at the size of its parent."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6


if __name__ == "__main__":
    main()
