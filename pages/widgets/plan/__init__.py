"""The parts of the Plan page: when to see the subjects, and how many to recruit."""
