"""The local polynomial estimator, computed exactly. It needs numpy alone.

``polynomial`` is the estimator. ``windows`` finds the points near each query, ``bandwidth`` chooses how near, and
``gaps`` says why an estimate is missing or doubtful.
"""
