"""Finding the option that a label in a cases file names."""

from collections.abc import Sequence
from typing import Any

from tabship.core.cases.row_parsing import ClassLabel
from tabship.core.errors import InputError
from tabship.core.outcomes import Case
from tabship.exporter.families.protocol import Options

_OPTIONS_QUOTED = 8
_TRUTH_WORDS = {"false": 0, "no": 0, "true": 1, "yes": 1}


def find_option(label: object, options: Sequence[object]) -> int | None:
    """Spreadsheets change capitals and write 1 as 1.0, so those pass where only one option can be meant."""
    # A model may number its labels otherwise than the data set does.
    is_named = all(isinstance(option, str) for option in options)
    if isinstance(label, ClassLabel) and is_named and (named := find_option(label.name, options)) is not None:
        return named
    for spelling in (str, lambda value: str(value).strip().casefold(), _number):
        wanted = spelling(label)
        found = [index for index, option in enumerate(options) if spelling(option) == wanted]
        if wanted is not None and len(found) == 1:
            return found[0]
    return None


def unknown_label(label: object, what: str, options: Sequence[object]) -> InputError:
    quoted = ", ".join(f"{option!r:.40}" for option in options[:_OPTIONS_QUOTED])
    more = f" and {len(options) - _OPTIONS_QUOTED} more" if len(options) > _OPTIONS_QUOTED else ""
    return InputError(f"the label {label!r:.60} is none of {what} ({quoted}{more}).")


def typed_options(case: Case) -> dict[str, int]:
    """By question, the right option's place among the `criteria`. Yes/no questions have false first."""
    questions, labels = case.questions or {}, case.expected
    if not isinstance(labels, dict):
        if len(questions) > 1 and "label" not in questions:
            raise InputError(
                f"the label {labels!r:.60} does not say which of the {len(questions)} questions it answers. "
                "Give each label under its question's id, as a key of `expected` or a CSV's heading."
            )
        labels = {"label" if "label" in questions else next(iter(questions)): labels}
    options = {}
    for name, label in labels.items():
        if label is None or (isinstance(label, str) and not label.strip()):
            continue
        if name not in questions:
            raise InputError(f"the label {label!r:.60} is for the question {name!r:.60}, which the case does not ask.")
        if (option := _option(name, questions[name], label)) is not None:
            options[name] = option
    return options


def question_options(case: Case, name: str) -> Options | None:
    """In the order that `typed_options` counts in."""
    question = (case.questions or {}).get(name)
    return Options([*map(str, _listed(question))], name) if question else None


def _listed(question: dict[str, Any]) -> list[object]:
    if question["type"] != "noul":
        return list(question["criteria"])
    worded = question.get("labels") or {}
    return [worded.get("false", "false"), worded.get("true", "true")]


def _option(name: str, question: dict[str, Any], label: object) -> int | None:
    """None for a score halfway between two levels."""
    number, options = _number(label), _listed(question)
    truth = int(number) if number in (0, 1) else _TRUTH_WORDS.get(str(label).strip().lower())
    if question["type"] == "noul" and truth is not None:
        return truth
    if question["type"] == "score" and number is not None and 0 <= number <= len(options) - 1:
        return None if number % 1 == 0.5 else round(number)
    if (found := find_option(label, options)) is None:
        levels = f"the levels 0 to {len(options) - 1}" if question["type"] == "score" else "the options"
        raise unknown_label(label, f"{levels} of {name!r:.60}", options)
    return found


def _number(value: object) -> float | None:
    try:
        return float(str(value))
    except ValueError:
        return None
