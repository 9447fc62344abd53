"""The result tables, by junction and by gene, with FRASER's column names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.job import log
from splicery.pipeline.outliers.calls import (
    DIGITS,
    Cutoffs,
    p_values,
    scanned_cells,
    stored_cells,
    take,
)
from splicery.pipeline.outliers.settings import stored_settings
from splicery.pipeline.outliers.significance import NO_GENE
from splicery.pipeline.selection import Selection, strand_symbols
from splicery.storage import schema
from splicery.storage.array_types import Array, Ints
from splicery.storage.dataset import Dataset, Table
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.formats.gene_panel import GenePanel
from splicery.storage.release import OutlierFit
from splicery.storage.store import Store


@dataclass(frozen=True)
class Query:
    by_gene: bool
    cutoffs: Cutoffs
    selection: Selection
    panels: Sequence[GenePanel] = ()

    @property
    def score(self) -> str:
        return "gene_adjusted_score" if self.by_gene else "adjusted_score"


def result_tables(store: Store, query: Query) -> Iterator[pd.DataFrame]:
    """One table in order of significance or, at an FDR of 1, one for each fit and sample."""
    release = store.latest()
    published = store.outlier_fits(release)
    if any(fit.counts != release.counts for fit in published):
        log.warning("These outliers are older than the counts; `outliers` brings them up to date.")
    results = [FitResults(store, fit, query) for fit in published]
    query.selection.check_samples([name for each in results for name in each.names])
    _check_panels(query.panels, results)
    tables = (table for each in results for table in each.tables())
    if query.cutoffs.fdr == 1:
        return tables
    return iter([_ranked(pd.concat(list(tables), ignore_index=True), query.by_gene)])


class FitResults:
    def __init__(self, store: Store, published: OutlierFit, query: Query) -> None:
        self.published, self.query = published, query
        self.fit: Dataset = store.get("outliers", published.key)
        self.counts = store.get("counts", self.fit.attrs["counts"])
        self.settings = stored_settings(self.fit.attrs["settings"])
        self.names = self.fit.read(schema.sample_id)
        self.genes = self.fit.read(schema.gene_name)
        self._features: dict[schema.Variable, Array] = {}

    def tables(self) -> Iterator[pd.DataFrame]:
        """At least one, so that an empty result keeps its columns."""
        query = self.query
        samples = np.flatnonzero(np.isin(self.names, query.selection.samples or self.names))
        stored = stored_cells(self.fit, self.settings, query.cutoffs)
        if query.cutoffs.fdr < 1 and not query.panels:
            yield self._table(take(stored, np.isin(stored["sample"], samples)))
            return
        blank = {f"{score}_{panel.name}": np.empty(0) for panel in query.panels
                 for score in ("adjusted_score", "gene_adjusted_score")}  # fmt: skip
        yield self._table(take(stored, np.empty(0, int)) | blank)
        for cells in scanned_cells(self.fit, self.settings, query.cutoffs, samples, query.panels):
            yield _ranked(self._table(cells), query.by_gene)

    def _table(self, cells: Table) -> pd.DataFrame:
        cells = take(cells, self._in_region[cells["feature"]])
        cells = _called(cells, self.query)
        table = pd.DataFrame(self._columns(cells) | self._recurrence(cells))
        for panel in self.query.panels:
            table[f"padjust_{panel.name}"] = p_values(cells[f"adjusted_score_{panel.name}"])
            if self.query.by_gene:
                scores = cells[f"gene_adjusted_score_{panel.name}"]
                table[f"padjustGene_{panel.name}"] = p_values(scores)
        return table

    def _columns(self, cells: Table) -> dict[str, object]:
        def feature(variable: schema.Variable) -> Array:
            return self._feature(variable)[cells["feature"]]

        k, n, pad = cells["count"], cells["total"], self.settings.pseudocount
        residual = np.log((k + pad) / (n - k + pad)) - cells["expected_logit"]
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio, nonsplit_share = k / n, cells["nonsplit"] / n
            z = (residual - feature(schema.feature_residual_mean)) / feature(
                schema.feature_residual_sd
            )
        by_gene = self.query.by_gene
        symbols = self.genes[cells["gene"]] if by_gene else feature(schema.feature_gene)
        gene_level = {
            "pValueGene": p_values(cells["gene_score"]),
            "padjustGene": p_values(cells["gene_adjusted_score"]),
        }
        return {
            "seqnames": _text(self.fit.read(schema.contig_name)[feature(schema.feature_contig)]),
            "start": feature(schema.feature_start),
            "end": feature(schema.feature_end),
            "strand": _text(strand_symbols(feature(schema.feature_strand))),
            "sampleID": _text(self.names[cells["sample"]]),
            "hgncSymbol": _text(symbols),
            "type": _text(np.full(len(k), self.published.metric, object)),
            "pValue": p_values(cells["site_score"]),
            "padjust": p_values(cells["adjusted_score"]),
            "psiValue": ratio.round(DIGITS),
            "deltaPsi": cells["delta"],
            "counts": k.astype(np.int64),
            "totalCounts": n.astype(np.int64),
            **(gene_level if by_gene else {}),
            "expectedPsi": expit(cells["expected_logit"].astype(float)).round(DIGITS),
            "zScore": np.where(np.isfinite(z), z, np.nan).round(3),
            "width": feature(schema.feature_end) - feature(schema.feature_start) + 1,
            "meanCounts": feature(schema.feature_mean_count).round(2),
            "meanTotalCounts": feature(schema.feature_mean_total).round(2),
            "nonsplitCounts": pd.array(cells["nonsplit"], dtype="Int64"),
            "nonsplitProportion": nonsplit_share.round(DIGITS),
            "nonsplitProportion_99quantile": feature(schema.feature_nonsplit_q99)
            .astype(float)
            .round(4),
            "group": _text(np.full(len(k), self.published.group, object)),
            "numSamplesTested": feature(schema.feature_samples),
        }

    def _recurrence(self, cells: Table) -> dict[str, object]:
        """Counted over the whole fit, whichever samples and region were asked for."""
        calls, per_gene = self._calls, self._calls[self._calls["gene"] != NO_GENE]
        samples_per_junction = calls.groupby("feature")["sample"].nunique()
        samples_per_gene = per_gene.groupby("gene")["sample"].nunique()
        events = per_gene.groupby(["sample", "gene"]).size()
        own = pd.MultiIndex.from_arrays([cells["sample"], cells["gene"]])
        return {
            "numSamplesPerJunc": samples_per_junction.reindex(
                cells["feature"], fill_value=0
            ).to_numpy(),
            "numSamplesPerGene": samples_per_gene.reindex(cells["gene"], fill_value=0).to_numpy(),
            "numEventsPerGene": events.reindex(own, fill_value=0).to_numpy(),
        }

    @cached_property
    def _calls(self) -> pd.DataFrame:
        cutoffs = self.query.cutoffs
        # At an FDR of 1 every sample would recur.
        cutoffs = replace(cutoffs, fdr=Cutoffs.fdr) if cutoffs.fdr == 1 else cutoffs
        cells = stored_cells(self.fit, self.settings, cutoffs)
        return pd.DataFrame(take(cells, p_values(cells["adjusted_score"]) <= cutoffs.fdr))

    @cached_property
    def _in_region(self) -> Array:
        places = schema.feature_contig, schema.feature_start, schema.feature_end
        region = self.query.selection.region_on(Contigs.of(self.counts))
        contig, start, end = map(self._feature, places)
        return region.overlaps(contig, start, end) if region else np.ones(len(start), bool)

    def _feature(self, variable: schema.Variable) -> Array:
        if variable not in self._features:
            absent = np.full(self.fit.shape(schema.feature_row), np.nan)
            self._features[variable] = self.fit.read(variable) if variable in self.fit else absent
        return self._features[variable]


def _called(cells: Table, query: Query) -> Table:
    """The cells that pass the FDR, overall or in a panel: one for each junction, or each gene."""
    scores = [query.score, *(f"{query.score}_{panel.name}" for panel in query.panels)]
    passes = np.any([p_values(cells[score]) <= query.cutoffs.fdr for score in scores], axis=0)
    cells = take(cells, passes)
    order = np.lexsort(
        (cells["feature"], -np.abs(cells["delta"]), -cells["site_score"].round(DIGITS))
    )
    unit: Ints = cells["sample"] << 32 | cells["gene" if query.by_gene else "feature"]
    return take(cells, order[np.sort(np.unique(unit[order], return_index=True)[1])])


def _ranked(table: pd.DataFrame, by_gene: bool) -> pd.DataFrame:
    keys = table.assign(size=-table["deltaPsi"].abs())
    names = ["pValueGene"] * by_gene + ["pValue", "size", "sampleID", "seqnames", "start", "end"]
    order = keys.sort_values([*names, "strand", "type", "hgncSymbol"], kind="stable").index
    return table.loc[order].reset_index(drop=True)


def _text(values: Array) -> object:
    """Empty text is shown as missing."""
    text = pd.array(values, dtype="str")
    text[values == ""] = None
    return text


def _check_panels(panels: Sequence[GenePanel], results: Sequence[FitResults]) -> None:
    tested = {gene.casefold() for each in results for gene in each.genes}
    samples = {name for each in results for name in each.names}
    if len({panel.name for panel in panels}) < len(panels):
        raise SpliceryError(f"panels need distinct names, not {some_of(p.name for p in panels)}")
    for panel in panels:
        genes = panel.shared.union(*panel.by_sample.values())
        untested = sorted(gene for gene in genes if gene.casefold() not in tested)
        if untested:
            log.warning(
                f"Panel {panel.name}: {len(untested):,} of {len(genes):,} genes have no tested "
                f"junction: {some_of(untested)}."
            )
        if unknown := sorted(panel.by_sample.keys() - samples):
            log.warning(
                f"Panel {panel.name} names samples that were not tested: {some_of(unknown)}."
            )
