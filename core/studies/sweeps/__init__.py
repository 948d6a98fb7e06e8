"""What-if sweeps: several methods, fitted and tested at several settings and seeds.

A *cell* is one fit and its test. A sweep passes through the modules in this order:

* ``plan`` checks a ``Sweep`` and lists its cells. ``descriptions`` puts it into words, or into a command.
* ``run`` computes the cells that ``cell_store`` lacks. ``timing`` says how long they will take, ``workers`` hands
  them to this computer's cores or to a cluster, and ``cell`` computes each. ``instant`` computes the quick ones
  for the page, before anyone asks.
* ``results`` gives means and paired comparisons, and ``sentences`` says what they show.

``shipped`` has the sweeps that come with the app.
"""
