"""From a table and a recipe to a cohort: its subjects, times, visits and outcomes.

Start at ``cohort_builder.build_cohort``, which calls the other modules in this order:

- ``subjects`` finds each row's subject, and ``second_file`` joins a file with one row a subject;
- ``roles`` finds the columns that the recipe names, and ``leakage`` keeps the future out of the inputs;
- ``occasions`` says which columns hold the measurements, and ``date_and_clock`` joins a time that is in two;
- ``times`` sets each subject's time zero, and ``accounting`` reports the columns that were not used;
- ``visits`` gathers the measurements by subject and time, and ``pooling`` checks that they are one variable;
- ``suspect_cells`` reports the cells that look like typing errors;
- ``outcomes`` and ``subject_values`` give each subject its outcome and its covariates.

A *long* table has one row a visit. A *wide* table has one row a subject, and headers such as ``bmi_0`` and ``bmi_12``,
whose *stem* (``bmi``) names the variable. Each step writes what it assumed, merged or left out into ``Notes``.
"""
