"""Reading R's .rds and .RData files, in the child process.

An R file holds any objects: tables, but also functions, fitted models and environments. Only the table that is chosen
is converted, so nothing else in the file can spoil it.

- ``tables`` finds the tables and chooses one. It is the entry point.
- ``frames``, ``matrices`` and ``curve_lists`` each bring one kind of table to ``columns``.
- ``columns`` collects the vectors in a sheet, after ``classes`` has converted their dates, times and factors.
- ``objects`` gives access to an object's parts, in the tree that ``parsing`` has rdata make of the file.
"""
