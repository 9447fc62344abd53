"""Whether a published result still answers to the store's counts and sheet."""

from collections.abc import Iterable

from splicery.pipeline.correction.lsvs.stage import Covariates, covariates_of, is_current
from splicery.storage.dataset import Dataset
from splicery.storage.objects import Document
from splicery.storage.release import Release
from splicery.storage.store import Store, key_of

COMMANDS = {"correction": "correct", "differential": "differential"}


def sheet_stamp(columns: Iterable[str], covariates: Covariates) -> Document:
    """What a result records of the columns that it was made from."""
    names = sorted({column.casefold() for column in columns})
    cells = [
        {column: cell for column, cell in row.items() if column.casefold() in names}
        for row in covariates.values()
    ]
    return {"columns": names, "cells": key_of(cells)}


def staleness(store: Store, release: Release, kind: str, result: Dataset) -> str:
    """Why the result is out of date and what to run, or nothing."""
    advice = f"so run `{COMMANDS[kind]}`"
    lsvs, stamp = store.get("lsvs", result.attrs["lsvs"]), result.attrs["sheet"]
    if not is_current(lsvs, release):
        return f"older than the counts, {advice}"
    if lsvs.key != release.results["lsvs"]:
        return f"older than the LSVs, {advice}"
    if stamp != sheet_stamp(stamp["columns"], covariates_of(store, release)):
        return f"older than the sheet, {advice}"
    source = result.attrs.get("source", lsvs.key)
    if source == lsvs.key:
        return ""
    if source != release.results["correction"]:
        return f"older than the correction, {advice}"
    if staleness(store, release, "correction", store.get("correction", source)):
        return "older than the sheet, so run `correct` and `differential`"
    return ""
