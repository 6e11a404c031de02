"""Settings that make `check` brief, for tests that are not about how much it covers."""

from support.files import QUESTIONS, STATES, write_cases
from tabship.bundles.check.browsers.chromium import SOFTWARE_FLAGS
from tabship.bundles.check.gate import BrowserGate
from tabship.parity.verdicts.verdict import Report

# One graph for each variant, and no search for a GPU.
PACKED = {"weights": "packed", "chromium_flags": SOFTWARE_FLAGS}
# The fewest decisions that make a pass, on WASM.
LEAST = PACKED | {"backend": "wasm", "budget": 0.001}
WASM_FLAGS = ("--weights", "packed", "--backend", "wasm")
LEAST_FLAGS = (*WASM_FLAGS, "--budget", "0.001")


def write_short_cases(path):
    """Eight decisions, since SwiftShader's time goes by the token. The last case passes the attention window."""
    long = write_cases(path, [STATES[2][:200]], {name: QUESTIONS[name] for name in ("desk", "only")}).read_text()
    write_cases(path, STATES[:2], {name: QUESTIONS[name] for name in ("desk", "grade", "upset")})
    path.write_text(path.read_text() + long)
    return path


def write_short_example(path):
    """For `examples`, the first of which the page's Run button answers."""
    return write_cases(path, ["Hi"], {"upset": QUESTIONS["upset"]})


def skip_the_browser(monkeypatch):
    """For a test of what `build` does before its check, which no setting turns off."""
    monkeypatch.setattr(BrowserGate, "judge", lambda _: Report(stage="check", passed=True, verdicts=[], files={}))


def sabotage(site, module, right, wrong):
    source = site / "lib" / module
    assert right in source.read_text()
    source.write_text(source.read_text().replace(right, wrong))
