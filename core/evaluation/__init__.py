"""Testing models on subjects that they have not seen, with uncertainty.

A ``design`` deals the subjects into folds, or ``splits`` them once. ``fold`` fits and tests one method, and
``cross_validation`` does that for several methods on every fold. Three things are built on it:

- ``comparison`` is a run of the Train page. It gives a ``report``, whose fits ``fits`` puts into words.
- ``validation`` is ``validate``. It gives a table of ``scores``.
- ``first_look`` is what the Train page opens with.

``external`` scores a fitted model on another cohort, and ``cohort_differences`` compares the two cohorts. Any held-out
predictions can be judged by ``calibration_curve``, in ``subgroups`` and, for two classes, at an ``operating_point``.
"""
