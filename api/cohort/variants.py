"""Methods for variant scoring."""

from splicery.cohort.base import CohortBase


class VariantMethods(CohortBase):
    pass
