"""What all methods share: everything between a user's cohort and a method, and between the method and the user.

``method`` is the interface, and ``model`` fits and applies any method through it. ``scikit_learn`` wraps a model for
the Python API, ``predictions`` and ``cautions`` word its results, and ``storage`` saves it in a ``model_file``.
"""
