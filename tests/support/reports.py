"""Reports that are full of what people might write."""

import json
import shutil

import pytest

import tabship
from support.files import QUESTIONS
from tabship.parity.verdicts.verdict import Verdict

MARKUP = '<img src=x onerror="alert(1)"> a|b ``` *c* [d](e) ]]> --> &amp; </details>'
NAME = f"{MARKUP}\x00\x1b[31m\n# two\u202e\uffff"
SHOWN_NAME = MARKUP + r"\x00\x1b[31m\n# two\u202e\uffff"
STATE = "secret-state </pre><script>document.title = 1</script> <body></body> " + "word " * 400 + "the-very-end"
FLAGS = ("json", "junit", "markdown", "html")


@pytest.fixture(scope="module")
def gated(export, tmp_path_factory):
    """An export on which int8 fails, with its report in every format."""
    folder = tmp_path_factory.mktemp("reports")
    shutil.copytree(export, folder / "export")
    rows = [
        {"id": NAME, "state": STATE, "questions": {"secret-<b>question": QUESTIONS["desk"]}},
        {"id": "secret-plain", "state": {"total": 149.0}, "questions": QUESTIONS},
    ]
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    files = {flag: folder / f"report.{flag}" for flag in FLAGS}
    limits = {"max_worst_dp": {"int8": 1e-6}, "threshold": 0.5}
    report = tabship.parity(folder / "export", cases=folder / "cases.jsonl", explain=True, **limits, **files)
    return folder, report


@pytest.fixture
def troubled(gated):
    """The same report with users' text wherever else it can be, and with a run of each status."""
    first, *others = (verdict.model_copy(update={"model": NAME}) for verdict in gated[1].verdicts)
    unrun = Verdict(model=NAME, variant="int8", compute="fp32", backend="webgpu", limits=first.limits)
    verdicts = [first.failed(f"the page failed: {NAME}", "Look."), *others, unrun.skipped("no adapter")]
    return gated[1].model_copy(update={"verdicts": verdicts, "problems": [f"- {NAME} has not passed."]})
