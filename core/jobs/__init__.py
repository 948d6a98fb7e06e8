"""Background training and the run store."""
