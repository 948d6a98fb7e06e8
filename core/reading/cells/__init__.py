"""What text cells mean: numbers, dates, labels, or nothing."""
