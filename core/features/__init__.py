"""What methods are built from: the curve model, imputation, and regressions on a table of features."""
