"""Fitting models on a split and scoring them, with uncertainty.

``splits`` chooses the test subjects, and ``fold`` fits and tests one method. ``comparison`` does that for a model and
its rivals, and gives a ``report``. ``operating_point`` judges two classes at a threshold.

``cross_validation`` tests several methods on every fold, and ``first_look`` is the one that the Train page opens with.
"""
