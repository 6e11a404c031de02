"""Quantized weights that the page expands to floats as it loads them."""

import json
import shutil

import numpy as np
import pytest

import tabship
from support.differential import rounding_slips, run_driver
from support.files import assert_refused, editing_json
from support.visitor import Visitor
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS


def paired(nibbles):
    even = np.pad(nibbles, [(0, 0), (0, nibbles.shape[1] % 2)])
    return even[:, 0::2] | even[:, 1::2] << 4


@pytest.mark.parametrize(("bits", "has_zero_points"), [(8, False), (8, True), (4, False), (4, True)])
def test_blocks_expand_as_the_operator_defines_them(bits, has_zero_points):
    """Neither size fills its last tile, and three blocks leave half a byte of 4-bit zero points unused."""
    random, inputs, outputs, blocks = np.random.default_rng(0), 70, 37, 3
    levels = random.integers(2**bits, size=(outputs, blocks * 32))
    zeros = random.integers(2**bits, size=(outputs, blocks)) if has_zero_points else np.full((1, 1), 2 ** (bits - 1))
    scales = random.random((outputs, blocks), np.float32)
    centred = (levels.reshape(outputs, blocks, 32) - zeros[:, :, None]).astype(np.float32)
    expected = (centred * scales[:, :, None]).reshape(outputs, -1)[:, :inputs].T

    def stored(integers):
        return (paired(integers) if bits == 4 else integers).ravel().tolist()

    case = {"inputs": inputs, "outputs": outputs, "bits": bits, "bytes": stored(levels)}
    case |= {"scales": scales.ravel().tolist(), "zeroPoints": stored(zeros) if has_zero_points else None}
    (found,) = run_driver("expansion", [case], task="expand")
    assert found.value == expected.ravel().tolist()


def test_phones_and_tablets_spare_little_whatever_they_report():
    devices = [
        {"userAgent": "X11; Linux", "deviceMemory": 8},
        {"userAgent": "X11; Linux", "deviceMemory": 32},
        {"userAgent": "Macintosh"},
        {"userAgent": "Macintosh", "maxTouchPoints": 5},
        {"userAgent": "Linux; Android 15", "deviceMemory": 8},
    ]
    assert [found.value / 1e9 for found in run_driver("expansion", devices, task="allowance")] == [
        2.4,
        3.5,
        1,
        0.4,
        0.4,
    ]


@pytest.fixture
def int8_site(int8_export, tmp_path):
    return shutil.copytree(int8_export.with_name("site"), tmp_path / "site")


def test_predict_gives_the_cpus_answers(cli, site, few_cases):
    expanded = tabship.predict(site, few_cases, precision="int8", backend="wasm", weights="expanded")
    for found, wanted in zip(expanded, tabship.predict(site, few_cases, precision="int8"), strict=True):
        assert sum(rounding_slips(found, wanted)) <= 2
    predict = ("predict", site, "--cases", few_cases, "--weights", "expanded")
    assert_refused(cli(*predict, "--backend", "wasm", "--precision", "fp32"), "no expanded graph")


def test_a_wrong_expansion_fails_its_own_verdict_alone(int8_site):
    source = int8_site / "lib/engines/onnxruntime/dequantize.js"
    source.write_text(source.read_text().replace("2 ** (bits - 1)", "100"))
    report = tabship.check(int8_site, backend="wasm", budget=0.001, chromium_flags=SOFTWARE_FLAGS)
    assert {verdict.weights: verdict.status for verdict in report.verdicts} == {
        "packed": "passed",
        "expanded": "failed",
    }
    assert not report.passed


class TestInAPage:
    @pytest.fixture
    def loaded(self, page, int8_site):
        (int8_site / "mine.html").write_text("<!doctype html><title>Mine</title>")
        with tabship.serve(int8_site, port=0) as url:
            visitor = Visitor(page, url)
            yield lambda **options: visitor.run(
                f"const model = await load(url, {json.dumps(options)}); await model.dispose(); return model.info;"
            )

    def test_wasm_expands_unless_memory_is_short(self, loaded, int8_site):
        assert (loaded()["weights"], loaded(weights="packed")["weights"]) == ("expanded", "packed")
        with editing_json(int8_site / "site.json") as index:
            for path in index["models"][0]["paths"]:
                if path["needs_spare_memory"]:
                    path["held_bytes"] = 3.6e9
        info = loaded()
        assert info["weights"] == "packed" and any("3.6 GB" in note for note in info["notes"])
        assert loaded(weights="expanded")["weights"] == "expanded"

    def test_an_expansion_that_misses_the_probe_gives_way_to_packed_weights(self, loaded, int8_site):
        source = int8_site / "lib/engines/onnxruntime/dequantize.js"
        source.write_text(source.read_text().replace("2 ** (bits - 1)", "100"))
        info = loaded()
        assert info["weights"] == "packed" and any("expanded) was given up" in note for note in info["notes"])
