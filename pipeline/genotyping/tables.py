"""The stage's tables and status."""

TABLES = {}
WRITERS = {}


def status_lines(store, release):
    return {}
