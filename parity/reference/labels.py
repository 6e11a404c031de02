"""Turning the labels of private cases into options, and counting those that name none."""

from collections.abc import Iterator

from tabship.core.errors import InputError
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.protocol import Model


def right_options(model: Model, case: Case) -> tuple[dict[str, int], list[str]]:
    """The options by decision, and a message for each label that is left out.

    Such a label stops nothing, since the case still serves the gate, and laya-train skips it too.
    """
    options: dict[str, int] = {}
    faults = []
    for part in _parts(case):
        try:
            options |= model.expected_options(part)
        except InputError as error:
            faults.append(f"{case.origin or case.name}: {error}".encode(errors="backslashreplace").decode())
    return options, faults


def add_labels(model: Model, case: Case, outcome: Outcome) -> None:
    outcome.right_options, faults = right_options(model, case)
    outcome.labels_left_out = len(faults)


def place_of(case: Case) -> str:
    """Such as `line 7`."""
    return case.origin.rpartition(", ")[2]


def _parts(case: Case) -> Iterator[Case]:
    """Question by question, so that one bad label does not take the case's others with it."""
    if case.questions and isinstance(case.expected, dict):
        yield from (case.model_copy(update={"expected": {name: label}}) for name, label in case.expected.items())
    elif case.expected is not None:
        yield case
