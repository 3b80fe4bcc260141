"""From a table's batches to whole columns in SI units, still in the file's order."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from app.core.errors import InvalidInputError, TooLargeError
from app.core.types import Floats, Texts
from app.formats.readers import cells, times
from app.formats.readers.columns import SI_FACTORS, SI_OFFSETS, TEXT_ROLES, Column, choose
from app.formats.readers.limits import MAX_LABEL_CHARACTERS, MAX_OWN_LABELS, MAX_ROWS
from app.formats.readers.options import ReadOptions
from app.formats.readers.table import Batch, Table

_ESSENTIAL_ROLES = ("latitude", "longitude", "time", "altitude")


@dataclass
class Coded:
    """A text column as codes into its distinct values, in order of appearance. Code 0 is the empty text."""

    codes: NDArray[np.int32]
    words: Texts


@dataclass
class Points:
    """Every row of a file. Cleaning replaces the columns one at a time, so that memory holds each once."""

    values: dict[str, Floats]  # by role, NaN where unknown
    texts: dict[str, Coded]  # by role, or by the name of a column of the user's own
    columns: dict[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values["latitude"])

    def rename(self, role: str, new_role: str | None) -> None:
        """Give a column another role, or with None forget it."""
        values, column = self.values.pop(role), self.columns.pop(role)
        if new_role:
            self.values[new_role], self.columns[new_role] = values, column


def read_points(table: Table, options: ReadOptions) -> Points:
    dialect = table.dialect
    columns = choose(list(table.head), options, dialect.is_si)
    text_names = {role: column.name for role, column in columns.items() if role in TEXT_ROLES}
    text_names |= _own_labels(table.head, columns)
    numeric = {role: column for role, column in columns.items() if role not in TEXT_ROLES}
    comma = "latitude" in columns and _has_decimal_commas(table.head[columns["latitude"].name])

    chunks: dict[str, list[Any]] = defaultdict(list)
    rows = 0
    for batch in table.read([*{*text_names.values(), *(column.name for column in numeric.values())}]):
        converted = _convert(batch, numeric, comma)
        size = len(converted["latitude"])
        rows += size
        if rows > MAX_ROWS:
            raise too_many_rows()
        for role, name in text_names.items():
            converted[role] = cells.encoded_text(batch[name] if size and name in batch else pa.nulls(size))
        for role, chunk in converted.items():
            chunks[role].append(chunk)
    if not rows:
        raise table.tally.nothing_left()

    points = Points({}, {role: _coded(chunks.pop(role)) for role in text_names}, numeric)
    if "time" in chunks:
        order = options.date_order or dialect.date_order
        points.values["time"], unit = times.seconds(
            _time_column(chunks.pop("time"), chunks.pop("date", [])),
            numeric["time"].unit or None,
            order,
            comma,
        )
        numeric["time"] = Column(numeric["time"].name, unit)
    for role in list(chunks):
        points.values[role] = _in_si(np.concatenate(chunks.pop(role)), numeric.get(role, Column(role)).unit)
    _drop_empty_columns(points, table.head)
    return points


def too_many_rows() -> TooLargeError:
    return TooLargeError(f"The file has over {MAX_ROWS:,} rows. Split it by day or by area.")


def _own_labels(head: Batch, columns: dict[str, Column]) -> dict[str, str]:
    """Text columns with no known role. Cleaning keeps those that hold one value a flight."""
    taken = {column.name for column in columns.values()} | {"", *columns, *TEXT_ROLES, *_ESSENTIAL_ROLES}
    names = [name for name in head if not {name, name.strip()} & taken and cells.holds_words(head[name])]
    return {name.strip()[:MAX_LABEL_CHARACTERS]: name for name in names[:MAX_OWN_LABELS]}


def _has_decimal_commas(latitudes: Any) -> bool:
    """A latitude has no thousands, so its comma can only be the file's decimal mark."""
    head = cells.arrow_column(latitudes[:1000])
    texts = cells.first_texts(head) if cells.is_text(head) else []
    return sum("," in text for text in texts) > sum("." in text for text in texts)


def _convert(batch: Batch, columns: dict[str, Column], decimal_comma: bool) -> dict[str, Any]:
    raw = {role: batch[column.name] for role, column in columns.items() if column.name in batch}
    size = len(next(iter(raw.values()), []))
    raw |= {role: pa.nulls(size) for role in columns.keys() - raw.keys()}
    if "position" in raw:
        text = cells.arrow_column(raw.pop("position")).cast(pa.string())
        pair = pc.extract_regex(
            text, r"^[\s(\[]*(?P<latitude>[^,; ]+)[,; ]+(?P<longitude>[^,; )\]]+)[\s)\]]*$"
        )
        raw |= {role: pc.struct_field(pair, role) for role in ("latitude", "longitude")}
    converted = {role: cells.arrow_column(raw.pop(role)) for role in ("time", "date") if role in raw}
    if "on_ground" in raw:
        converted["on_ground"] = cells.flags(raw.pop("on_ground"))
    return converted | {role: cells.numbers(values, decimal_comma) for role, values in raw.items()}


def _time_column(chunks: list[pa.Array], dates: list[pa.Array]) -> pa.ChunkedArray:
    if len({chunk.type for chunk in chunks}) > 1:  # pieces of JSON are typed one by one
        kind = pa.string() if any(map(cells.is_text, chunks)) else pa.float64()
        chunks = [chunk.cast(kind, safe=False) for chunk in chunks]
    column = pa.chunked_array(chunks)
    is_clock = any(":" in text[:3] for text in cells.first_texts(chunks[0], 5)) if dates else False
    if is_clock:
        days = pa.chunked_array([date.cast(pa.string()) for date in dates])
        return pc.binary_join_element_wise(days, column.cast(pa.string()), " ")
    return column


def _coded(chunks: list[pa.DictionaryArray]) -> Coded:
    distinct = pa.chunked_array([pa.array([""]), *(chunk.dictionary for chunk in chunks)]).combine_chunks()
    encoded = distinct.fill_null("").dictionary_encode()
    code_of_word = encoded.indices.to_numpy()
    starts = np.cumsum([1, *(len(chunk.dictionary) for chunk in chunks)])
    codes = [
        np.append(code_of_word[start:stop], np.int32(0))[chunk.indices.fill_null(-1).to_numpy()]
        for chunk, start, stop in zip(chunks, starts, starts[1:], strict=False)
    ]
    return Coded(np.concatenate(codes), encoded.dictionary.to_numpy(zero_copy_only=False))


def _in_si(values: Floats, unit: str) -> Floats:
    values[np.abs(values) > 1e12] = np.nan
    if unit in SI_FACTORS:
        values *= SI_FACTORS[unit]
    if unit in SI_OFFSETS:
        values += SI_OFFSETS[unit]
    return values


def _drop_empty_columns(points: Points, head: Batch) -> None:
    """Forget a column with nothing in it. An essential one full of something else is an error."""
    for role in [role for role, values in points.values.items() if np.isnan(values).all()]:
        column = points.columns.get(role) or points.columns["position"]
        examples = cells.first_texts(head[column.name], 1)
        if role in ("latitude", "longitude") or (examples and role in _ESSENTIAL_ROLES):
            wanted = "times such as 2024-01-31T09:30:00Z" if role == "time" else "plain decimal numbers"
            found = f"values such as {examples[0][:60]!r}" if examples else "no values"
            raise InvalidInputError(f"The {role} column {column.name!r} holds {found}. Give it {wanted}.")
        del points.values[role]
    points.columns = {role: column for role, column in points.columns.items() if role in points.values}
    points.texts = {role: coded for role, coded in points.texts.items() if len(coded.words) > 1}
