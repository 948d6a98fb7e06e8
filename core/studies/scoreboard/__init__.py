"""The scoreboard: every method on the IDAT paper's six simulated cases, and on four real tasks.

``tasks`` lists them, ``make`` computes the results into assets/scoreboard.json, and ``board`` reads them back.
``paper`` has the paper's own figures, and ``claims`` checks the paper's claims against ours.
"""
