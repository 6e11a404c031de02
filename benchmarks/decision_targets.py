"""What the decision benchmark aims for, and whether the measured figures meet it."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import ge, le
from typing import NamedTuple

from decision_work import CLEANED, INT4, INT6, INT8, SEARCHED, TRACED, TRACED_INT4, Results, Timing

HEADINGS = ["", "Target", "Measured", "Outcome"]
_WASM_SPEED_UPS = {"one": 1.5, "three": 1, "mixed": 1.5, "long": 1}


class Target(NamedTuple):
    name: str
    holds: Callable[[float, float], bool]
    limit: float
    figure: Callable[[], float]
    """Raises KeyError if what it needs has not been measured."""

    def row(self) -> list[str]:
        bound = f"{'at most' if self.holds is le else 'at least'} {self.limit:g}"
        try:
            figure = self.figure()
        except KeyError:
            return [self.name, bound, "", "not measured"]
        return [self.name, bound, f"{figure:.4g}", "met" if self.holds(figure, self.limit) else "missed"]


def _of_size_and_error(results: Results, megabytes: dict[str, float]) -> Iterator[Target]:
    def share(error: str, ours: str, peer: str) -> float:
        return float(getattr(results.fidelity[ours], error) / getattr(results.fidelity[peer], error))

    yield Target("int8 download, MB", le, 445, lambda: megabytes[INT8])
    yield Target("int8 mean Δp, over traced int8's", le, 0.5, partial(share, "mean_dp", INT8, TRACED))
    yield Target("int8 worst Δp, over traced int8's", le, 0.5, partial(share, "worst_dp", INT8, TRACED))
    yield Target("int6 download, MB", le, 345, lambda: megabytes[INT6])
    yield Target("int6 mean Δp, over traced int8's", le, 0.75, partial(share, "mean_dp", INT6, TRACED))
    yield Target("auto download, MB", le, 310, lambda: megabytes[SEARCHED])
    yield Target("auto mean Δp, over traced int8's", le, 1, partial(share, "mean_dp", SEARCHED, TRACED))
    yield Target("int4 download, MB", le, 270, lambda: megabytes[INT4])
    yield Target("int4 mean Δp, over traced int4's", le, 0.3, partial(share, "mean_dp", INT4, TRACED_INT4))


def _of_making(results: Results) -> Iterator[Target]:
    costs = results.costs
    yield Target("Calibration of int8, int6 and int4, s", le, 600, lambda: costs["calibrate"].seconds)
    yield Target("Calibration's peak memory, GB", le, 4, lambda: costs["calibrate"].peak_gb)
    yield Target("Export, speed-up over traced", ge, 8, lambda: costs["trace"].seconds / costs["export"].seconds)
    yield Target("Export's peak memory, GB", le, 1.2, lambda: costs["export"].peak_gb)


def _of_speed(timings: list[Timing]) -> Iterator[Target]:
    """The int8 download, on the path that a page takes by default."""
    taken = {(timing.model, timing.backend): timing for timing in timings if timing.default and not timing.software}
    on_two_threads = {key: timing for key, timing in taken.items() if timing.threads == 2}

    def speed_up(among: dict[tuple[str, str], Timing], backend: str, peer: str, load: str) -> float:
        return among[peer, backend].median_ms[load] / among[INT8, backend].median_ms[load]

    def sooner(backend: str) -> float:
        return taken[TRACED, backend].first_answer_ms / taken[INT8, backend].first_answer_ms

    for peer, limit in ((TRACED, 8), (CLEANED, 3)):
        for load in _WASM_SPEED_UPS:
            figure = partial(speed_up, taken, "webgpu", peer, load)
            yield Target(f"GPU, *{load}*, speed-up over {peer}", ge, limit, figure)
    for load, least in _WASM_SPEED_UPS.items():
        figure = partial(speed_up, on_two_threads, "wasm", CLEANED, load)
        yield Target(f"WASM on 2 threads, *{load}*, speed-up over {CLEANED}", ge, least, figure)
    yield Target("GPU, cached weights to a first answer, speed-up over traced", ge, 2, partial(sooner, "webgpu"))
    yield Target("WASM, cached weights to a first answer, speed-up over traced", ge, 1, partial(sooner, "wasm"))


def judge(results: Results, megabytes: dict[str, float]) -> list[list[str]]:
    targets = (*_of_size_and_error(results, megabytes), *_of_making(results), *_of_speed(results.timings))
    return [target.row() for target in targets]
