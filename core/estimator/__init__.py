"""What every method shares: its interface, the fitted model, the model file and the scikit-learn estimators."""
