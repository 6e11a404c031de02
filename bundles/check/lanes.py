"""Running a gate's work in several browsers at once, as far as the machine's cores and memory go."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

import psutil

from tabship.bundles.check.browsers.interface import Browser
from tabship.core.errors import InputError

Result = TypeVar("Result")
Launch = Callable[[], AbstractContextManager[Browser]]

# One path computes on every core, and loads on one. On four, a second lane gained nothing.
_CORES_PER_LANE = 4
_MAX_LANES = 4
_BROWSER_BYTES = 1_500_000_000
# A tab's peak, as a multiple of what its model holds.
_PEAK_FACTOR = 4
_CGROUP = Path("/sys/fs/cgroup")


def lane_count(held_bytes: int) -> int:
    """A container sees all of its host, so its own limits count too."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory_bytes = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_bytes().split())
        cores = min(cores, quota // period)
    with suppress(OSError, ValueError):
        limit_bytes = int((_CGROUP / "memory.max").read_bytes())
        memory_bytes = min(memory_bytes, limit_bytes - psutil.Process().memory_info().rss)
    by_memory = memory_bytes // (_BROWSER_BYTES + _PEAK_FACTOR * held_bytes)
    return max(1, min(cores // _CORES_PER_LANE, by_memory, _MAX_LANES))


def in_lanes(
    tasks: Sequence[Callable[[Browser], Result]],
    first: Browser,
    launch: Launch,
    count: int,
) -> list[Result]:
    """This thread works in `first`, and each further one in a browser of its own, as Playwright requires."""
    waiting: SimpleQueue[int] = SimpleQueue()
    for index in range(len(tasks)):
        waiting.put(index)
    results: dict[int, Result] = {}
    others: list[Browser] = []
    stopped = threading.Event()

    def work(browser: Browser) -> None:
        with suppress(Empty):
            while not stopped.is_set():
                index = waiting.get_nowait()
                results[index] = tasks[index](browser)

    def work_apart() -> None:
        with launch() as browser:
            others.append(browser)
            try:
                browser.describe()
            except InputError:
                return  # The machine has no room for one more, and the others will do its share.
            work(browser)

    with ThreadPoolExecutor(count) as pool:
        lanes = [pool.submit(work_apart) for _ in range(min(count, len(tasks)) - 1)]
        try:
            work(first)
            for lane in wait(lanes, return_when=FIRST_EXCEPTION).done:
                lane.result()
        except BaseException:
            stopped.set()
            # Again and again, since a lane may be about to start one.
            while wait(lanes, timeout=0.1).not_done:
                for browser in others:
                    browser.kill()
            raise
    return [results[index] for index in range(len(tasks))]
