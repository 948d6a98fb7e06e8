"""Planning a study from a *pilot* cohort: when to see the subjects, and how many to recruit.

* ``pilot`` checks the cohort, and works out what each subject would have shown at every *candidate* time.
* ``schedules`` chooses the best few of those times, and ``visit_plan`` judges that choice on other subjects.
* ``learning_curve`` measures the error against the number of subjects, and extends it past the pilot's size.
* ``sentences`` says what both show, and ``summary`` is what ``idatlab plan`` prints.

docs/planning.md has the method.
"""
