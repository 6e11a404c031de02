"""`tabship bench`, on real tiny sites."""

import json
import statistics

import pytest

import tabship
from tabship.core.files import sha256_of_file

pytestmark = pytest.mark.slow


def hashes(folder):
    return {path: sha256_of_file(path) for path in folder.rglob("*.json")}


def test_every_path_is_timed_or_says_why_not(int8_site, cli):
    before = hashes(int8_site)
    example = json.loads((int8_site / "examples.json").read_text(encoding="utf-8"))["examples"][1]
    result = cli("bench", int8_site, "--calls", 4, "--example", example["name"], "--json")
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert (report["format"], report["version"]) == ("tabship-benchmark", 1)
    on_wasm = {run["weights"]: run for run in report["runs"] if run["backend"] == "wasm"}
    assert set(on_wasm) == {"packed", "expanded"}
    for figures in (run["figures"] for run in on_wasm.values()):
        assert (figures["example"], figures["tokens"]) == (example["name"], example["result"]["usage"]["input_tokens"])
        assert len(figures["calls_ms"]) == 4
        assert figures["median_ms"] == pytest.approx(statistics.median(figures["calls_ms"]))
        assert figures["p95_ms"] == max(figures["calls_ms"])
        assert min(figures["cold_load_ms"], figures["cached_load_ms"], figures["first_call_ms"]) > 0
        # The runtime alone is larger, so no path found it in another's cache.
        assert figures["downloaded_bytes"] > 10e6
    assert len(report["runs"]) == 4
    assert all(bool(run["figures"]) != bool(run["reason"]) for run in report["runs"])
    assert sum(run["picked"] for run in report["runs"]) == 1
    assert hashes(int8_site) == before


def test_webgpu_is_timed_when_asked_for_and_the_budget_ends_the_calls(agent_site, cli):
    result = cli("bench", agent_site, "--backend", "webgpu", "--engine", "kernels", "--budget", 0.001)
    assert result.returncode == 0, result.stderr
    (row,) = (line for line in result.stdout.splitlines() if line.startswith("fp16 on webgpu with kernels, fp32"))
    *times, calls = row.split("packed")[1].split()[:6]
    assert all(float(time.replace(",", "")) > 0 for time in times)
    assert calls == "3"


def test_a_site_that_cannot_load_is_an_error(site_copy, cli):
    for weights in site_copy.rglob("*.data*"):
        weights.write_bytes(b"")
    result = cli("bench", site_copy, "--backend", "wasm", "--precision", "fp32")
    assert result.returncode == 2
    assert "Nothing could be timed" in result.stderr
    assert "model.fp32" in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"calls": 0}, "--calls is 0"),
        ({"budget": 0}, "--budget"),
        ({"backend": "cpu"}, "--backend cannot be 'cpu'"),
        ({"precision": "int4"}, "Choose from: int8, fp16, fp32"),
        ({"model": "other"}, "no model 'other'"),
        ({"example": "other"}, "no example named 'other'"),
        ({"precision": "fp32", "weights": "expanded"}, "no path with these flags"),
    ],
)
def test_bad_flags_are_refused(site, flags, message):
    with pytest.raises(tabship.InputError, match=message):
        tabship.bench(site, **flags)
