"""What text cells mean: numbers, dates, labels, or nothing.

``numbers`` and ``dates`` parse text in every way that it can be read. ``source`` keeps those results for each column of
a sheet, ``column`` picks rows from it, and ``values`` and ``date_values`` choose one reading, or ask the user to.
``time_labels`` says what time a label stands for, in a column's ``visit_labels`` and in ``wide_headers`` alike.
"""
