"""The format for each precision and target."""

from tabship.core.names import NARROW_PRECISIONS, Precision, Target
from tabship.exporter.weights.formats import (
    BlockInt8Format,
    ChannelInt8Format,
    ColumnScaledInt8Format,
    HalfFormat,
    WeightFormat,
)
from tabship.exporter.weights.narrow_formats import NarrowFormat, PortableNarrowFormat

Formats = dict[tuple[Precision, Target], type[WeightFormat]]
WEIGHT_FORMATS: Formats = {
    ("fp32", "web"): WeightFormat,
    ("fp32", "portable"): WeightFormat,
    ("fp16", "web"): HalfFormat,
    ("fp16", "portable"): HalfFormat,
    ("int8", "web"): BlockInt8Format,
    ("int8", "portable"): ChannelInt8Format,
    **{(precision, "web"): NarrowFormat for precision in NARROW_PRECISIONS},
    **{(precision, "portable"): PortableNarrowFormat for precision in NARROW_PRECISIONS},
}
# MiniLM needs the columns' scales for a cosine of 0.999. A decision model's act head does worse with them.
TEXT_WEIGHT_FORMATS: Formats = {**WEIGHT_FORMATS, ("int8", "portable"): ColumnScaledInt8Format}
