"""`python -m driftgauge`."""

from driftgauge.cli import main

main()
