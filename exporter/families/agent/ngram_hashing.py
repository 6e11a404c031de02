"""Text as a bag of hashed character n-grams, which is all that the tool tower knows of a tool."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


def unit(vector: Vector) -> Vector:
    return vector / (np.linalg.norm(vector) or 1.0)


def hash_text(text: str, width: int) -> Vector:
    padded = f" {re.sub('[^a-z0-9]+', ' ', text.lower()).strip()} ".encode()
    grams = (padded[start : start + size] for size in (3, 4, 5) for start in range(len(padded) - size + 1))
    buckets = np.fromiter((zlib.crc32(gram) % width for gram in grams), np.int64)
    return unit(np.bincount(buckets, minlength=width).astype(np.float64))


def hash_tool(name: str, description: str, examples: Sequence[str], width: int) -> Vector:
    base = hash_text(f"{name} {description}", width)
    return unit(base + sum(hash_text(example, width) for example in examples) / len(examples)) if examples else base
