"""``python -m auditor`` is the ``linkaudit`` command."""

from auditor.cli.main import main

main()
