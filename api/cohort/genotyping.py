"""Methods for genotypes and sample identity."""

from splicery.cohort.base import CohortBase


class GenotypingMethods(CohortBase):
    pass
