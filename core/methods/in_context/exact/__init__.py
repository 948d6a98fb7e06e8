"""The local polynomial estimator, computed exactly."""
