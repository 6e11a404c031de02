"""Running a gate's paths in several browsers at once."""

import os
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import psutil
import pytest

from tabship.bundles.check import lanes

GB = 10**9


@pytest.mark.parametrize(
    ("cores", "limits", "held_bytes", "count"),
    [
        (2, {}, 0, 1),
        (64, {}, 0, 4),
        (64, {}, 4 * GB, 1),
        (64, {"cpu.max": "200000 100000"}, 0, 1),
        (64, {"cpu.max": "max 100000", "memory.max": str(2 * GB)}, 0, 1),
    ],
)
def test_cores_memory_and_a_containers_limits_decide_how_many(cores, limits, held_bytes, count, monkeypatch, tmp_path):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=32 * GB))
    monkeypatch.setattr(lanes, "_CGROUP", tmp_path)
    for name, text in limits.items():
        (tmp_path / name).write_text(text)
    assert lanes.lane_count(held_bytes) == count


def test_an_interruption_ends_the_other_browsers_and_starts_nothing_more():
    killed, both_began, ran = threading.Event(), threading.Barrier(2), []
    first, other = object(), SimpleNamespace(kill=killed.set, describe=str)

    def task(browser):
        ran.append(browser)
        both_began.wait(10)
        if browser is first:
            raise KeyboardInterrupt
        killed.wait(10)

    with pytest.raises(KeyboardInterrupt):
        lanes.in_lanes([task] * 5, first, lambda: nullcontext(other), 2)
    assert (killed.is_set(), len(ran)) == (True, 2)
