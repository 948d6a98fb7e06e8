"""From a user's file to a cohort: through ``formats`` to a sheet, ``cells`` to values, and ``assembly`` to subjects."""
