"""Every model's distance from PyTorch's answers, on the CPU, by the comparison that `tabship parity` makes."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from decision_work import Entrant, Fidelity, Work
from tabship.commands.opened_export import OpenedExport
from tabship.core.cases.file import CasesFile
from tabship.core.files import sha256_of_file, sha256_of_json
from tabship.core.manifest import Export, Graph
from tabship.core.outcomes import Answered
from tabship.core.progress import SILENT
from tabship.exporter.families.protocol import Answer, Model
from tabship.parity.compare.comparison import Comparison
from tabship.parity.cpu_session import open_graph
from tabship.parity.reference.answers_file import Answers, sha256_of_inputs


def pytorch_answers(export: Export, files: Sequence[Path], kept_in: Path) -> list[Answered]:
    """For the cases in `files`, or else the built-in ones. An export keeps only one file's, and is replaced."""
    opened = OpenedExport(export, None, SILENT)
    rows: dict[str, Answered] = {}
    for file in map(CasesFile, files) if files else [None]:
        name = file.sha256()[:16] if file else "builtin"
        kept = kept_in / f"answers-{export.manifest.model_sha256[:16]}-{name}.jsonl"
        if not kept.exists():
            shutil.copyfile((opened.private_answers(file) if file else opened.builtin_answers()).path, kept)
        # Every file's cases end with the checkpoint's own, which count once.
        rows |= {sha256_of_inputs([row]): row for row in Answers.open(kept)}
    return list(rows.values())


def compare(answer: Answer, rows: Iterable[Answered]) -> Fidelity:
    comparison = Comparison()
    for row in rows:
        comparison.add(row.case, row.outcome, answer(row.case))
    m = comparison.metrics
    if m.not_finite:
        raise SystemExit(f"{m.not_finite} of {m.decisions} answers are NaN.")
    return Fidelity(
        questions=m.decisions, same_top=m.decisions - m.changed_tops, mean_dp=m.mean_dp, worst_dp=m.worst_dp
    )


def _on_cpu(model: Model, entrant: Entrant, rows: list[Answered]) -> Fidelity:
    run = open_graph(entrant.folder, Graph(file=entrant.graph, compute="fp32"))
    return compare(model.answerer(run, entrant.target), rows)


def measure(work: Work, files: Sequence[Path]) -> dict[str, Fidelity]:
    """A model is run again only when its files or the cases have changed."""
    export, found = work.shipped(), work.results.fidelity
    rows, model = pytorch_answers(export, files, work.folder), OpenedExport(export, None, SILENT).model
    for label, entrant in work.entrants().items():
        inputs_sha256 = sha256_of_json([sha256_of_inputs(rows), *map(sha256_of_file, entrant.files)])
        if label not in found or found[label].inputs_sha256 != inputs_sha256:
            found[label] = _on_cpu(model, entrant, rows).model_copy(update={"inputs_sha256": inputs_sha256})
            work.save()
    return found
