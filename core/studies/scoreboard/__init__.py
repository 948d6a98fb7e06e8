"""Every method on the paper's six cases and on the four real tasks."""
