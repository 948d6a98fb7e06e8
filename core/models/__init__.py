"""What all models share: the estimator interface, the registry and the model file."""
