"""What the stages need from a model family."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tabship.core.cases.file import CasesFile
from tabship.core.limits import Limits
from tabship.core.manifest import Variant
from tabship.core.names import Precision, Target
from tabship.core.outcomes import Answered, Case, Decision, Outcome
from tabship.core.progress import Progress
from tabship.settings.declaration import Settings

if TYPE_CHECKING:
    from tabship.exporter.variants import Blueprint
    from tabship.exporter.vocabulary.scripts import Scripts

PAST, PRESENT = "past.", "present."
PAST_KEY_VALUES = "past_key_values."
"""Stands for `PAST` in a graph that other runtimes are to load."""
LAYER = "layer."

Arrays = Mapping[str, NDArray[Any]]
RunGraph = Callable[[Arrays], Arrays]
"""An input named `past.X` takes an earlier run's output `present.X`. Left out, it is an empty cache."""
Fetch = Callable[[Sequence[str]], object]
"""Downloads the files that match these patterns, relative to a checkpoint's path."""
Answer = Callable[[Case], Outcome]
ReadLayers = Callable[[Answered], Arrays]
"""Each layer's output for a case, from first to last, with a row for each token."""


def fetch_nothing(_patterns: Sequence[str]) -> object:
    """The `Fetch` of a local folder."""
    return None


def tapped(outputs: Arrays) -> Arrays:
    """The layers' outputs among those of a graph that was opened to give them too."""
    return {name.removeprefix(LAYER): array for name, array in outputs.items() if name.startswith(LAYER)}


def layers_over_runs(run: RunGraph, exercise: Callable[[RunGraph], object]) -> Arrays:
    """The layers' outputs over all the runs that `exercise` makes of one sequence, end to end."""
    pieces: dict[str, list[NDArray[Any]]] = defaultdict(list)

    def watched(feeds: Arrays) -> Arrays:
        outputs = run(feeds)
        for name, state in tapped(outputs).items():
            pieces[name].append(state[0])
        return outputs

    exercise(watched)
    return {name: np.concatenate(parts) for name, parts in pieces.items()}


def carried_over(outputs: Arrays, past: str = PAST) -> Arrays:
    """A run's cache, as the next run's inputs."""
    return {past + name.removeprefix(PRESENT): array for name, array in outputs.items() if name.startswith(PRESENT)}


class Reference(NamedTuple):
    """PyTorch's fp32 answers."""

    answer: Answer
    layers: ReadLayers


@dataclass(frozen=True)
class ExportOptions:
    target: Target
    fp16_compute: bool | None = None
    """None leaves it to the route."""
    own: Mapping[str, Any] = field(default_factory=dict)
    """The keywords of the family's own `settings`."""


class Options(NamedTuple):
    """What a person calls a decision's options, in the order of its probabilities."""

    names: Sequence[str]
    topic: str | None = None
    """Set where they are classes. The decisions on one topic share a confusion matrix."""
    unmade: str = "no answer"
    """The class of a decision that the model never came to."""

    def name(self, option: int | None) -> str:
        return self.names[option] if option is not None and option < len(self.names) else self.unmade


class AppCall(NamedTuple):
    case: Callable[..., Case]
    """From the call's arguments."""
    reply: Callable[[dict[str, Any]], dict[str, Any]]
    """From the case's result."""
    answer_each: Callable[[Any, RunGraph, Target, list[Case]], list[Outcome]]
    """Puts several cases to the family's model in as few runs as it can."""


class Checkpoint(Protocol):
    """A checkpoint whose files have been validated. Its weights are read only when needed."""

    parameters: int
    multiply_adds_per_token: int
    attention_heads: int | None = None
    """For a model whose input may be longer than a path can hold."""

    def sha256(self) -> str:
        """One digest over every file that decides the model's answers."""

    def first_release_files(self) -> list[Path]:
        """The fewer files, in order, that the digest covers in an export of the first release."""

    def side_files(self, options: ExportOptions) -> list[Path]:
        """The other files that an export would read, such as a catalogue of tools. Some may not exist."""
        return []

    def count_tokens(self, scripts: "Scripts") -> tuple[int, int]:
        """Those that the scripts keep, and all. A family that does not take `--scripts` counts none."""
        return 0, 0

    def write_assets(self, folder: Path, options: ExportOptions, progress: Progress) -> list[str]:
        """Write `meta.json` and whatever else all variants share. Return the names that a page needs at once."""

    def blueprint(self, options: ExportOptions) -> "Blueprint | None":
        """What calibration works on. A traced model has none."""

    def write_variant(self, folder: Path, precision: Precision, options: ExportOptions) -> Variant:
        blueprint = self.blueprint(options)
        assert blueprint
        return blueprint.write(folder, precision)

    def reference(self, assets: Path) -> Reference: ...


class Model(Protocol):
    """An exported model's assets: everything needed to put a case to its graphs."""

    def builtin_cases(self) -> list[Case]:
        """The default parity cases. They end with `own_cases`."""

    def own_cases(self) -> list[Case]:
        """Cases made from what the checkpoint says of its own use. They join the user's cases too."""
        return []

    def calibration_cases(self) -> list[Case]:
        """What `--calibrate` uses when it is given no file. None of them is among the parity cases."""

    def example_cases(self) -> list[Case]:
        """What the page offers, its default first."""

    def probe_case(self) -> Case:
        """A short case of at least 64 tokens, on which a page proves its backend."""

    def probe_logits(self, run: RunGraph, target: Target) -> list[float]:
        """The numbers that the page must reproduce for that case."""

    def read_cases(self, file: CasesFile) -> Iterator[Case]:
        """The user's cases, each checked against this model."""

    def expected_options(self, case: Case) -> dict[str, int]:
        """By decision, the index in its `probabilities` of the option that `case.expected` names.

        It is asked only about cases that have a label, and leaves out decisions that have none. A label that names
        no option raises `InputError`, whose message quotes it and the options. The caller adds the file and line.
        `labels.py` reads typed questions' labels, and matches names.
        """
        return {}

    def answerer(self, run: RunGraph, target: Target) -> Answer: ...

    def layer_reader(self, run: RunGraph, target: Target) -> ReadLayers:
        """Gives the names and rows of `Reference.layers`. `run` has an output `layer.X` for each of its taps."""


class Family(Protocol):
    """A family subclasses this for its defaults. It imports its other modules on use, since they bring in torch."""

    name: str
    description: str
    """What a checkpoint of this family looks like, for the message about one that no family knows."""
    default_precision: Precision = "int8"
    default_fp16_compute: bool | None = None
    default_calibrate: bool = False
    """Whether int8 is calibrated unasked, as int6 and int4 always are."""
    default_limits: dict[Precision, Limits]
    libraries: tuple[str, ...] = ()
    """Those in a site's `vendor/` that its page imports."""
    decodes_tokens: bool = False
    """Whether its page turns token ids back into text, which the tokenizer's gate must then compare."""
    settings: type[Settings] = Settings
    """Those that mean nothing to other families."""
    app_calls: Mapping[str, AppCall] = {}
    """What an app may ask of its models while it is bundled, by name."""
    quotes_input: bool = False
    """Whether its `answers` may hold words of a case."""

    @property
    def demo(self) -> Path | Callable[[Progress], Path] | None:
        """The checkpoint that `demo:<name>` stands for, or what makes it when it is asked for."""
        return None

    def find(self, path: Path, fetch: Fetch) -> bool:
        """Whether `path` is a checkpoint of this family. If so, all that it needs has been fetched."""

    def resolve_alias(self, name: str) -> str | None:
        """The Hub id, with any subfolder, that a short name stands for."""
        return None

    def confidences(self, outcome: Outcome) -> dict[str, float]:
        """By decision, the figure in the result that an app would hold to a threshold. Not every decision has one."""
        return {}

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        """What a result must be (see `allowed_result.py`), given how far the decisions of `found` have moved."""

    def gists(self, result: dict[str, Any]) -> dict[str, Any]:
        """By name, what a person reads off a result, such as its spans. A report counts where they are PyTorch's."""
        return {}

    def classes(self, meta: Mapping[str, Any]) -> list[str]:
        """What the model chooses among, whatever the case."""
        return list(meta.get("labels", ()))

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        """`decision` has only its name if the model never came to it."""
        return None

    def answers(self, case: Case, outcome: Outcome, meta: Mapping[str, Any]) -> dict[str, str]:
        """In words, by topic: what a person would notice if another release changed it."""
        named = ((d, self.options(case, d, meta)) for d in outcome.decisions if d.probabilities)
        return {d.name: options.name(int(np.argmax(d.probabilities))) for d, options in named if options}

    def open_checkpoint(self, path: Path) -> Checkpoint: ...

    def open_model(self, assets: Path) -> Model: ...
