"""Every method, and the registry that names them.

``registry`` lists the methods, ``factory`` makes one from its name, and ``loading`` opens a saved one. ``auto`` mixes
several. ``in_context/`` stands apart: its estimators smooth points, and do not take cohorts.
"""
