"""The statistical baselines: simple summaries, regressions on a grid, and PACE."""
