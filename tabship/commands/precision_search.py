"""`--precision auto`: the smallest recipe that meets the limits on calibration cases. It never sees a parity case."""

import bisect
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from tabship.core.errors import InputError, NothingFits
from tabship.core.held_files import scratch_folder
from tabship.core.limits import Limits
from tabship.core.manifest import Variant
from tabship.core.names import NARROW_PRECISIONS, Precision
from tabship.core.outcomes import Answered, Case
from tabship.core.sizes import format_size
from tabship.core.trials import Trial
from tabship.exporter.calibration.record import recorded
from tabship.exporter.calibration.sample import Sample, held_out
from tabship.exporter.draft import Draft, Written
from tabship.parity.compare.comparison import Comparison
from tabship.parity.compare.metrics import Metrics
from tabship.parity.cpu_session import open_graph
from tabship.parity.verdicts.breaches import exceeded, faults
from tabship.settings.limits import LimitSettings

if TYPE_CHECKING:
    from tabship.exporter.calibration.calibrate import Calibration

SEARCH_CASES = 64
# The gate has other cases, on which the same recipe does a little better or worse.
HEADROOM = 0.75
_ERROR_LIMITS = ("max_mean_dp", "max_worst_dp", "max_logit_diff", "max_relative_error", "tie_margin")
_NARROW_MEAN_BITS = (4, 4.25, 4.5, 4.75, 5, 5.25, 5.5, 5.75, 6, 6.5, 7)


class _Candidate(NamedTuple):
    precision: Precision
    mean_bits: float | None = None
    """None without calibration."""

    @property
    def name(self) -> str:
        if self.precision in NARROW_PRECISIONS:
            return f"{self.precision} at {self.mean_bits:g} bits"
        return f"{self.precision}, calibrated" if self.mean_bits else self.precision


def _with_headroom(limits: Limits) -> Limits:
    tighter = {name: HEADROOM * value for name in _ERROR_LIMITS if (value := getattr(limits, name)) is not None}
    if limits.min_cosine is not None:
        tighter["min_cosine"] = 1 - HEADROOM * (1 - limits.min_cosine)
    return limits.model_copy(update=tighter)


@dataclass(frozen=True)
class Auto:
    sample: Sample
    settings: LimitSettings

    def inputs(self) -> object:
        given = [self.settings.limits_over(Limits(tie_margin=-1), name).model_dump() for name in get_args(Precision)]
        return ["auto", self.sample.sha256(), given]

    def write(self, draft: Draft) -> Written:
        own, builtin = self.sample.draw(draft.model, draft.progress)
        searched, fitted = held_out(own + builtin, SEARCH_CASES)
        rows = _pytorch_answers(draft, searched)
        calibration = draft.calibrate(fitted, bool(own)) if draft.calibrated_precisions else None
        search = _Search(draft, calibration, rows, self.settings)
        chosen = search.smallest_that_fits()
        draft.progress.note(f"Writing the recipe {chosen.name}")
        variant = search.write(chosen, draft.folder)
        recipe, is_narrow = (chosen.precision, chosen.mean_bits or 0), chosen.precision in NARROW_PRECISIONS
        bits = {chosen.precision: calibration.bits(*recipe)} if calibration and is_narrow else {}
        inherited = calibration.inherited(dict([recipe])) if calibration else None
        used = searched + (fitted[: calibration.cases] if calibration else [])
        record = recorded(used, own, calibration.tokens if calibration else 0, bits, inherited)
        return Written([variant], {chosen.precision: search.limits(chosen)}, record, search.trials(chosen))


def _pytorch_answers(draft: Draft, cases: list[Case]) -> list[Answered]:
    draft.progress.note("Loading the checkpoint in PyTorch")
    answer, rows = draft.checkpoint.reference(draft.folder).answer, []
    for case in draft.progress.track("PyTorch, calibration cases", cases, len(cases)):
        rows.append(Answered(case=case, outcome=answer(case)))
        if rows[-1].outcome.result is None:
            raise InputError(f"PyTorch itself gives NaN on the case {case.name!r}. The checkpoint is unusable.")
    return rows


class _Search:
    """Larger recipes are taken to be more faithful, so a few trials find where the limits begin to be met."""

    def __init__(
        self, draft: Draft, calibration: "Calibration | None", rows: list[Answered], settings: LimitSettings
    ) -> None:
        self._draft, self._calibration, self._rows, self._settings = draft, calibration, rows, settings
        widths = _NARROW_MEAN_BITS if "int4" in draft.calibrated_precisions else ()
        self._ladder = [
            *(_Candidate("int4" if bits < 6 else "int6", bits) for bits in widths),
            _Candidate("int8", 8 if calibration else None),
            _Candidate("fp16"),
            _Candidate("fp32"),
        ]
        self._sizes: dict[_Candidate, int] = {}
        self._results: dict[_Candidate, tuple[Metrics, list[str]]] = {}

    def limits(self, candidate: _Candidate) -> Limits:
        """One standard for all recipes, or the smallest would meet the laxest."""
        return self._settings.limits_over(self._draft.family.default_limits["int8"], candidate.precision)

    def write(self, candidate: _Candidate, folder: Path) -> Variant:
        if self._calibration and candidate.mean_bits is not None:
            return self._calibration.write(folder, candidate.precision, candidate.mean_bits)
        return self._draft.checkpoint.write_variant(folder, candidate.precision, self._draft.options)

    def smallest_that_fits(self) -> _Candidate:
        ladder = self._ladder
        first_faithful = bisect.bisect_left(ladder, True, key=self._is_faithful)
        faithful = ladder[first_faithful] if first_faithful < len(ladder) else None
        if faithful and not self._is_too_large(faithful):
            return faithful
        within_size = ladder[: bisect.bisect_left(ladder, True, hi=first_faithful, key=self._is_too_large)]
        nearest = within_size[-1] if within_size else ladder[0]
        if self._is_faithful(nearest) and within_size:
            return nearest
        raise NothingFits(self._trade_offs(nearest, faithful), self.trials(None))

    def trials(self, chosen: _Candidate | None) -> list[Trial]:
        return [self._trial(step, step == chosen) for step in self._ladder if step in self._results]

    def _trial(self, candidate: _Candidate, chosen: bool) -> Trial:
        (metrics, breaches), size = self._results[candidate], self._sizes[candidate]
        if self._is_too_large(candidate):
            breaches = [f"over the size of {format_size(self.limits(candidate).max_size or 0)}", *breaches]
        figures = f"{metrics.errors.name}: mean {metrics.errors.mean:.2g}, worst {metrics.errors.worst:.2g}"
        return Trial(recipe=candidate.name, download_bytes=size, figures=figures, breaches=breaches, chosen=chosen)

    def _trade_offs(self, nearest: _Candidate, faithful: _Candidate | None) -> str:
        trial = self._trial(nearest, False)
        size = format_size(trial.download_bytes)
        if self._is_too_large(nearest):
            lines = [f"The smallest recipe, {trial.recipe}, needs {size}."]
        else:
            lines = [f"The most faithful within the size is {trial.recipe}, at {size} ({trial.figures})."]
        if faithful and faithful != nearest:
            lines.append(
                f"The smallest within the other limits is {faithful.name}, at {format_size(self._sizes[faithful])}."
            )
        return f"No recipe meets the limits. {' '.join(lines)} Change a limit to allow one of them."

    def _is_too_large(self, candidate: _Candidate) -> bool:
        if (max_size := self.limits(candidate).max_size) is None:
            return False
        if candidate not in self._sizes:
            with self._written(candidate):
                pass
        return self._sizes[candidate] > max_size

    def _is_faithful(self, candidate: _Candidate) -> bool:
        if candidate not in self._results:
            self._results[candidate] = self._judge(candidate)
        return not self._results[candidate][1]

    def _judge(self, candidate: _Candidate) -> tuple[Metrics, list[str]]:
        """Every graph, as the gate will, up to the first that fails."""
        draft, limits = self._draft, _with_headroom(self.limits(candidate))
        with self._written(candidate) as (folder, variant):
            for graph in variant.graphs:
                answer, comparison = draft.model.answerer(open_graph(folder, graph), draft.options.target), Comparison()
                label = f"Trying {candidate.name}, {graph.compute} arithmetic"
                for row in draft.progress.track(label, self._rows, len(self._rows)):
                    comparison.add(row.case, row.outcome, answer(row.case.following(row.outcome)))
                del answer  # Frees the session before the next one loads.
                if breaches := [*faults(comparison.metrics), *exceeded(comparison.metrics, limits).values()]:
                    break
        return comparison.metrics, breaches

    @contextmanager
    def _written(self, candidate: _Candidate) -> Iterator[tuple[Path, Variant]]:
        draft = self._draft
        # Beside the export, since the system's temporary folder may be held in memory.
        with scratch_folder(draft.folder.parent) as folder:
            for asset in filter(Path.is_file, draft.folder.iterdir()):
                shutil.copy(asset, folder)
            variant = self.write(candidate, folder)
            self._sizes[candidate] = variant.download_bytes(draft.assets, lambda file: (folder / file).stat().st_size)
            yield folder, variant
