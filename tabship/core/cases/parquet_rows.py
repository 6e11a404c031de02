"""The rows of a Parquet file, as JSON would hold them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tabship.core.cases.row_parsing import ClassLabel, Row, Rows
from tabship.core.cases.text_stream import MAX_LINE_CHARS, MAX_UNPACKED_BYTES, require_unpacked_size
from tabship.core.errors import InputError, first_line

_BATCH_ROWS = 256
_BUFFER_BYTES = 2**16


def parquet_rows(path: Path, is_wanted: Callable[[str], bool]) -> Rows:
    """Only the wanted columns are unpacked, since others may hold images or vectors. The rest are given as null."""
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
            yield from _rows(path, file, is_wanted)
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({first_line(error)}). Save it again.") from error


def _rows(path: Path, file: Any, is_wanted: Callable[[str], bool]) -> Rows:
    schema = file.schema_arrow
    types = {field.name: field.type for field in schema if is_wanted(field.name)}
    if len(types) < sum(map(is_wanted, schema.names)):
        raise InputError(f"{path}: two columns have the same name. Rename one.")
    # Not by column: pyarrow aborts the process when it is asked for a damaged column's metadata.
    sizes = [file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups)]
    require_unpacked_size(path, sum(sizes))
    # A value that repeats is stored once, so each row of a batch may be as large as a whole group.
    batch_rows = max(1, min(_BATCH_ROWS, MAX_UNPACKED_BYTES // max([1, *sizes])))
    class_names, numbered = _class_names(schema), _numbered_columns(schema)
    number = size_bytes = 0
    for batch in file.iter_batches(batch_rows, columns=list(types), use_threads=False):
        for stored in batch.to_pylist():
            place = f"row {number + 1}"
            row = {name: _plain(value, types[name], f"{path}, {place}") for name, value in stored.items()}
            if len(written := json.dumps(row, ensure_ascii=False)) > MAX_LINE_CHARS:
                raise InputError(f"{path}, {place}: over the limit of {MAX_LINE_CHARS:,} characters. Shorten it.")
            require_unpacked_size(path, size_bytes := size_bytes + len(written))
            row |= {name: _class_label(row[name], names) for name, names in class_names.items() if name in row}
            row |= {name: start + number * step for name, (start, step) in numbered.items()}
            number += 1
            yield Row(place, dict.fromkeys(schema.names) | row)


def _plain(value: Any, kind: Any, origin: str, name: str = "") -> Any:
    from pyarrow import types

    if value is None:
        return None
    if getattr(kind, "extension_name", "") == "arrow.json":
        return json.loads(value)
    if types.is_struct(kind):
        # Every row has the fields of all rows, and null in those that it lacks.
        if name == "criteria" and None in value.values():
            raise InputError(
                f"{origin}: Parquet cannot tell an option that the question lacks from one with no description. "
                "Store `questions` as JSON text, or save the cases as .jsonl."
            )
        given = (field for field in kind if value[field.name] is not None)
        return {field.name: _plain(value[field.name], field.type, origin, field.name) for field in given}
    if types.is_map(kind):
        return {str(key): _plain(item, kind.item_type, origin) for key, item in value}
    if isinstance(value, list):
        return [_plain(item, getattr(kind, "value_type", None), origin) for item in value]
    if isinstance(value, bytes):
        return value.decode()
    return value if isinstance(value, str | int | float) else str(value)


def _class_names(schema: Any) -> dict[str, list[str]]:
    """`datasets` stores a label as a number, and the names beside the table."""
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    listed = {column: each.get("feature", each) for column, each in features.items() if isinstance(each, dict)}
    return {
        column: feature["names"]
        for column, feature in listed.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and "names" in feature
    }


def _class_label(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_class_label(item, names) for item in value]
    if value == -1:
        return None
    return ClassLabel(value, names[value]) if isinstance(value, int) and 0 <= value < len(names) else value


def _numbered_columns(schema: Any) -> dict[str, tuple[int, int]]:
    """pandas stores an index of evenly spaced numbers as its start and step."""
    indices = (schema.pandas_metadata or {}).get("index_columns", [])
    return {
        str(index["name"]): (index["start"], index["step"])
        for index in indices
        if isinstance(index, dict) and index.get("name")
    }
