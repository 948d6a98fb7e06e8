"""``python -m core.cli`` runs the ``idatlab`` command from a checkout that is not installed."""

from . import main

main()
