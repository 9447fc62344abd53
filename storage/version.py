"""The versions that a store records."""

VERSION = "0.1.0.dev0"
FORMAT_VERSION = 1
