"""How long the browser check may take."""

from dataclasses import dataclass

from tabship.core.errors import InputError

# What `bench` spends on the calls of one path, at most.
BENCH_CALLS = 30
BENCH_BUDGET_S = 20.0
SOFTWARE_SAMPLE_S = 75.0
"""What a software GPU gets when WASM runs every case."""


@dataclass(frozen=True)
class TimeLimits:
    step_s: float = 240
    """For loading the model, and for each case. Going over it is a failure."""
    budget_s: float | None = None
    """For the cases of one graph on one backend, which makes the run a sample. Without it, every case runs."""
    software_budget_s: float | None = None
    """The same on a software GPU."""

    def __post_init__(self) -> None:
        if not all(s is None or 0 < s < 10**6 for s in (self.step_s, self.budget_s, self.software_budget_s)):
            raise InputError("--timeout, --budget and --software-budget are seconds, above 0 and under a million.")
