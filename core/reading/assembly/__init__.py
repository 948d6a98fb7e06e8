"""From a table and a recipe to a cohort: its subjects, times, visits and outcomes."""
