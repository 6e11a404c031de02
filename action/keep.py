"""Copies what may leave a CI runner. Only the files named here do, so a new kind of file stays behind.

keep.py answers EXPORT TO    PyTorch's answers, to a cache or back from it.
keep.py reports FOLDER TO    The reports, for an artifact.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

_STAGES = "gate/stages.json"
# The ledger lets tabship write an export around the answers. The others' cases are in the site anyway.
_PUBLIC_ANSWERS = (".tabship.json", "gate/builtin.jsonl", "gate/examples.jsonl", "gate/apps/stages.json")
_PRIVATE_ANSWERS = ("gate/private.jsonl", _STAGES)
_PUBLIC_REPORTS = ("build.md", "build.xml")
_FULL_REPORTS = ("build.json", "build.html", "parity.json", "check.json")


def keep_answers(export: Path, target: Path, expose_cases: bool) -> None:
    if not (export / _STAGES).is_file():
        return
    _copy(export, target, _PUBLIC_ANSWERS + _PRIVATE_ANSWERS * expose_cases)
    if not expose_cases:
        # Stages' results quote cases. To trust the answers, tabship needs only to know which version exported.
        record = json.loads((export / _STAGES).read_bytes())
        stages = {"export": {"inputs_sha256": "", "result": {}}} if "export" in record["stages"] else {}
        kept = {key: record[key] for key in ("format", "version", "toolchain_sha256")}
        (target / _STAGES).parent.mkdir(parents=True, exist_ok=True)
        (target / _STAGES).write_text(json.dumps(kept | {"stages": stages}))


def keep_reports(reports: Path, target: Path, expose_cases: bool) -> None:
    is_private = any(verdict["private"] for verdict in json.loads((reports / "build.json").read_bytes())["verdicts"])
    _copy(reports, target, _PUBLIC_REPORTS + _FULL_REPORTS * (expose_cases or not is_private))


def _copy(source: Path, target: Path, names: Iterable[str]) -> None:
    if target.exists():
        shutil.rmtree(target)
    for name in (name for name in names if (source / name).is_file()):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


if __name__ == "__main__":
    keep = {"answers": keep_answers, "reports": keep_reports}[sys.argv[1]]
    keep(Path(sys.argv[2]), Path(sys.argv[3]), os.environ.get("TABSHIP_EXPOSE_CASES") == "true")
