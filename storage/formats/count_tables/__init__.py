"""Junction counts that other tools have made."""

from splicery.storage.formats.count_tables.discovery import find_count_sources
from splicery.storage.formats.count_tables.source import CountSource, CountTable

__all__ = ["CountSource", "CountTable", "find_count_sources"]
