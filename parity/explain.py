"""Finding the first layer at which a graph departs from PyTorch, on the case where it did worst."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabship.core.errors import InputError
from tabship.core.manifest import Export, pick_variant
from tabship.core.names import Precision
from tabship.core.outcomes import Answered
from tabship.core.progress import Progress
from tabship.exporter.families.protocol import Checkpoint, Model, ReadLayers
from tabship.parity.compare.findings import Explanation, LayerError, WorstCase
from tabship.parity.cpu_session import open_tapped_graph
from tabship.parity.reference.answers_file import Answers
from tabship.parity.verdicts.verdict import Report, Verdict

_JUMP = 3
# The relative error that is still put down to rounding.
_ROUNDING: dict[Precision, float] = {"fp32": 1e-5, "fp16": 2e-3, "int8": 1e-2, "int6": 0.03, "int4": 0.1}
# Every layer's output is held twice, which for a 421M model is 130 MB for each question of 512 tokens.
_MAX_QUESTIONS = 8


def with_explanations(
    report: Report,
    export: Export,
    model: Model,
    answers: Answers,
    open_checkpoint: Callable[[], Checkpoint],
    progress: Progress,
) -> Report:
    """`report`, from the CPU's gate on `answers`, with an explanation for each run whose answers stray."""
    if not any(verdict.strays for verdict in report.verdicts):
        return report
    try:
        checkpoint = open_checkpoint()
        progress.note("Loading the checkpoint in PyTorch, to compare layers")
        in_pytorch = checkpoint.reference(export.folder).layers
        verdicts = [
            _explained(verdict, export, model, answers, in_pytorch) if verdict.strays else verdict
            for verdict in report.verdicts
        ]
    except InputError as error:
        # The gate has failed, and that result matters more than its explanation.
        progress.warn(f"No layers were compared. {error}")
        return report
    return report.model_copy(update={"verdicts": verdicts})


def _explained(verdict: Verdict, export: Export, model: Model, answers: Answers, in_pytorch: ReadLayers) -> Verdict:
    worst = verdict.worst_cases[0]
    row = _narrowed(next(islice(answers, worst.number - 1, None)), worst)
    graph = pick_variant(export.manifest.variants, verdict.variant).graph(verdict.compute)
    expected = in_pytorch(row)
    found = model.layer_reader(open_tapped_graph(export.folder, graph), export.manifest.target)(row)
    layers = [_error(name, expected[name], state) for name, state in found.items()]
    layer, summary = first_departure(layers, verdict.variant)
    explanation = Explanation(
        case=worst.name, place=row.place or f"case {worst.number}", layer=layer, summary=summary, layers=layers
    )
    return verdict.model_copy(update={"explanation": explanation})


def _narrowed(row: Answered, worst: WorstCase) -> Answered:
    """A case of many questions keeps the worst one and its neighbours."""
    names = list(row.case.questions or {})
    if not row.case.questions or len(names) <= _MAX_QUESTIONS:
        return row
    place = names.index(worst.difference.decision) if worst.difference else 0
    kept = names[max(0, place - _MAX_QUESTIONS // 2) :][:_MAX_QUESTIONS]
    case = row.case.model_copy(update={"questions": {name: row.case.questions[name] for name in kept}})
    return row.model_copy(update={"case": case})


def _error(name: str, expected: NDArray[Any], found: NDArray[Any]) -> LayerError:
    if expected.shape != found.shape:
        raise InputError("The export reads the worst case as other tokens than PyTorch does, which is the fault.")
    if not np.isfinite(found).all():
        return LayerError(name=name, relative_error=None, max_diff=None)
    exact = expected.astype(np.float64)
    error = found - exact
    # Token by token, since a few tokens' vectors can be a thousand times as long as the others'.
    squares = np.square(error).sum(axis=-1) / np.maximum(np.square(exact).sum(axis=-1), 1e-30)
    return LayerError(name=name, relative_error=float(np.sqrt(squares.mean())), max_diff=float(np.abs(error).max()))


def first_departure(layers: list[LayerError], variant: Precision) -> tuple[str | None, str]:
    """The first layer whose error is several times both rounding's and every earlier layer's, and a sentence."""
    highest = 0.0
    steps: dict[str, float] = {}
    for layer in layers:
        if (error := layer.relative_error) is None:
            return layer.name, f"{layer.name} is the first layer to depart from PyTorch: it gives NaN or infinity."
        if error > _JUMP * max(highest, _ROUNDING[variant]):
            before = f", against at most {highest:.2g} before it" if steps else ""
            return layer.name, (
                f"{layer.name} is the first layer to depart from PyTorch: its relative error is {error:.2g}{before}."
            )
        steps[layer.name], highest = error - highest, max(highest, error)
    return None, (
        f"No one layer departs from PyTorch. The relative error builds up to {highest:.2g}, and grows most at "
        f"{max(steps, key=steps.__getitem__)}. Rounding does that. If it is too little to explain the answers, "
        "look at the tokenizer, the temperatures and any heads outside the graph."
    )
