"""Junction counts that other tools have made."""

from splicery.storage.formats.count_tables.discovery import find_count_sources
from splicery.storage.formats.count_tables.source import MISSING, CountSource, CountTable

__all__ = ["MISSING", "CountSource", "CountTable", "find_count_sources"]
