"""A model file: nested dataclasses as a NumPy archive of plain arrays, without pickle."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import NoneType
from typing import IO, Any, TypeVar, get_args

import numpy as np

from splicery.storage.array_types import Array
from splicery.storage.files import Location
from splicery.storage.formats.reading import mistake, open_checked

Record = TypeVar("Record")

MODEL_FORMAT = 1
"""Rises when the features change their meaning, since older weights would then be wrong."""


def flatten(record: Any, prefix: str = "") -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if is_dataclass(value):
            arrays |= flatten(value, f"{prefix}{field.name}.")
        elif value is not None:
            arrays[prefix + field.name] = np.asarray(value)
    return arrays


def write_model(record: Any, stream: IO[bytes]) -> None:
    np.savez_compressed(stream, allow_pickle=False, format=MODEL_FORMAT, **flatten(record))


def read_model(location: Location, kind: type[Record]) -> Record:
    with open_checked(location) as stream:
        content = io.BytesIO(stream.read())
    try:
        arrays = dict(np.lib.npyio.NpzFile(content, allow_pickle=False))
        if arrays["format"] != MODEL_FORMAT:
            raise mistake(location, "is a model for another version of Splicery; train it again")
        return _assemble(kind, arrays, "")
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise mistake(location, "is not a model that `splicery train` wrote") from error


def _assemble(kind: type[Record], arrays: Mapping[str, Array], prefix: str) -> Record:
    values: dict[str, Any] = {}
    for field in fields(kind):  # type: ignore[arg-type]
        name, choices = prefix + field.name, (field.type, *get_args(field.type))
        nested: Any = next(filter(is_dataclass, choices), None)
        if NoneType in choices and not any(key.startswith(name) for key in arrays):
            values[field.name] = None
        elif nested:
            values[field.name] = _assemble(nested, arrays, f"{name}.")
        else:
            values[field.name] = arrays[name] if arrays[name].ndim else arrays[name].item()
    return kind(**values)
