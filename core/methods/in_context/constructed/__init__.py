"""The transformer whose weights are written down so that it computes the local polynomial estimator."""
