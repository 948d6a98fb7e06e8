"""The kinds of outcome. Each owns its strata, its loss, its metrics and its calibration."""
