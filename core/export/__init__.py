"""Taking results away: a chart's data, a run's report, and the script that repeats a run."""
