"""`python -m splicery`."""

from splicery.cli import main

main()
