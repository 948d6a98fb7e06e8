"""Long work, done in a worker process and kept in the run store.

``job`` is one run's folder, with its ``run_record`` and its checksums (``seals``). ``store`` holds the runs, ``runner``
queues them, and ``worker`` executes them. ``training``, ``sweeping`` and ``in_context`` define the types of job.
``opened_run`` is a training run as the Inspect page uses it, and ``classroom`` keeps the visitors of a shared server
apart. ``quick_work`` computes what pages start unasked and is too short to be a run, such as the first look.
"""
