"""The transformer that learns to smooth from simulated prompts."""
