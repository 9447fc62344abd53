"""Which reads count. The store records both filters with each sample."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadFilter:
    """One filter for split and non-split counts."""

    min_mapq: int = 0
    keep_duplicates: bool = True


@dataclass(frozen=True)
class AlleleFilter:
    """What allele counts ask on top of that."""

    # Multi-mappers get at most 3 from STAR, TopHat and HISAT2, and unique reads 50 or more;
    # on the Phred scale of GSNAP and minimap2, 10 is a one-in-ten chance of a wrong place.
    min_mapq: int = 10
    min_base_quality: int = 13
