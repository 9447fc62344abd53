"""Methods for confounder correction and differential splicing."""

from splicery.cohort.base import CohortBase


class CorrectionMethods(CohortBase):
    pass
