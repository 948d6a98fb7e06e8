"""The cohort, its task and the kinds of outcome: the form in which all data reach a model."""
