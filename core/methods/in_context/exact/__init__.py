"""The local polynomial estimator, computed exactly. It needs only numpy.

``polynomial`` is the estimator. ``windows`` finds the points near each query, ``bandwidth`` chooses the window's
width, and ``gaps`` says why an estimate is missing or doubtful.
"""
