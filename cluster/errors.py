"""What can go wrong on the way to a result."""


class ClusterError(Exception):
    """The cluster cannot be reached, or tasks failed on it. The message names the cause."""
