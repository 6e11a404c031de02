"""Measuring which nodes of an fp32 graph meet numbers that fp16 cannot hold."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx_ir as ir

from tabship.exporter.families.protocol import Arrays
from tabship.exporter.passes.range_probing import add_range_probes
from tabship.exporter.traced.sessions import open_in_memory

# A visitor's text may go further than the texts that are measured.
_HEADROOM = 4
_LARGEST = float(np.finfo(np.float16).max) / _HEADROOM
_SMALLEST = float(np.finfo(np.float16).smallest_normal)


def nodes_beyond_fp16(model: ir.Model, weights_folder: Path, samples: Iterable[Arrays]) -> set[str]:
    """The nodes that read, give or add up a tensor whose largest value is too large or, like an epsilon, too small."""
    probed = model.clone()
    touched = add_range_probes(probed.graph)
    run = open_in_memory(probed, weights_folder)
    peaks = np.zeros(len(touched), np.float32)
    for feeds in samples:
        outputs = run(feeds)
        peaks = np.maximum(peaks, [outputs[name] for name in touched])
    fits = (peaks == 0) | ((peaks >= _SMALLEST) & (peaks <= _LARGEST))
    return {name for names, fit in zip(touched.values(), fits, strict=True) if not fit for name in names}


def padded_sample(samples: Iterable[Arrays], pad_id: int) -> Arrays:
    """The shortest one with a token of padding, since only there does a mask's huge constant reach the scores."""
    shortest = min(samples, key=lambda feeds: feeds["input_ids"].shape[1])
    fills = {name: pad_id if name == "input_ids" else 0 for name in shortest}
    return {name: np.pad(shortest[name], ((0, 0), (0, 1)), constant_values=fill) for name, fill in fills.items()}
