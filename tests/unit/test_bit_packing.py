"""Narrow weights are packed in a site, and come back byte for byte in Python and in the library."""

import base64

import numpy as np

from support.differential import run_driver
from tabship.bundles.site import cuts, parts
from tabship.core.bit_packing import NarrowRun, saved_bytes
from tabship.exporter.calibration.widths import share_bits


def test_every_width_comes_back_whole_across_parts(tmp_path, monkeypatch):
    rng, content, runs = np.random.default_rng(0), b"", []
    for bits in range(1, 9):
        values = (rng.integers(0, 2**bits, 1000 * bits + 7) + 128 - 2 ** (bits - 1)).astype(np.uint8)
        runs += filter(None, [NarrowRun.of(values, len(content))])
        content += values.tobytes() + rng.bytes(64 - values.size % 64)
    assert [run.bits for run in runs] == [1, 2, 3, 4, 5, 6, 7]
    monkeypatch.setattr(cuts, "MAX_PART_BYTES", 4096)
    stored = parts.store(content, tmp_path, "weights.data", narrow=runs)
    assert (stored.bytes, stored.download_bytes) == (len(content), len(content) - saved_bytes(runs))
    parts.rejoin(tmp_path, stored, tmp_path / "joined")
    assert (tmp_path / "joined").read_bytes() == content
    cases = [
        p.model_dump() | {"content": base64.b64encode((tmp_path / p.path).read_bytes()).decode()} for p in stored.parts
    ]
    assert b"".join(base64.b64decode(outcome.value) for outcome in run_driver("bit-packing", cases)) == content


def test_a_packed_file_does_not_take_the_name_of_the_whole(tmp_path):
    stored = parts.store(bytes(64), tmp_path, "weights.data", narrow=[NarrowRun(0, 64, 4, 0)])
    assert stored.download_bytes == 32 and not (tmp_path / "weights.data").exists()


def test_a_matrix_gets_a_bit_more_for_four_times_the_stake_and_the_mean_holds():
    sizes = dict.fromkeys("abcde", 100)
    stakes = {"a": 1, "b": 4.5, "c": 20, "d": 90, "e": 1e9}
    assert share_bits(stakes, sizes, 6) == {"a": 4, "b": 5, "c": 6, "d": 7, "e": 8}
    assert set(share_bits(stakes, sizes, 4).values()) == {4}
    assert sum(share_bits(stakes, sizes, 4.5).values()) == 22
    assert share_bits({"small": 1, "large": 1}, {"small": 10, "large": 90}, 4.4) == {"small": 8, "large": 4}
