"""What methods are built from: the curve model, imputation, and the heads that predict from a table of features."""
