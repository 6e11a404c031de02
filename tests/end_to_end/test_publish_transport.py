"""Large files on their way to the Hub, through the real client: on Xet, which is its default, and on Git LFS."""

import os
import random
import time

import pytest
from huggingface_hub import get_session
from huggingface_hub.utils import _xet

from support.hub_client import turn_xet_off
from support.hub_state import TOKEN
from support.publishing import bare_hub, upload, waits  # noqa: F401
from tabship import InputError
from tabship.bundles.publish import timeouts

# ruff: noqa: F811

WEIGHTS = b"\0" + random.Random(0).randbytes(300_000)
STEADILY = 99
STORAGE = ("xorb", "direct_xorb")


@pytest.fixture
def hub(bare_hub, monkeypatch, waits):
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_BASE_DELAY", "1ms")
    bare_hub.create("space", "owner/page")
    return bare_hub


def refusal(hub, steps, fault):
    for step in steps:
        hub.faults[step] += [fault] * STEADILY
    with pytest.raises(InputError) as refused:
        upload(WEIGHTS)
    assert len(hub.space.commits) == 1
    return str(refused.value)


def test_xet_carries_the_file_and_its_storage_never_sees_the_token(hub):
    upload(WEIGHTS)
    assert (hub.space.files["weights.bin"], len(hub.steps("xorb")), hub.steps("upload")) == (WEIGHTS, 1, [])
    assert not any(TOKEN in str(headers) for server, *_, headers in hub.requests if server != "api")


def test_lfs_carries_the_file_when_xet_is_off(hub, monkeypatch):
    turn_xet_off(monkeypatch)
    # Large enough to go in slices.
    upload(WEIGHTS * 30)
    assert (hub.space.files["weights.bin"] == WEIGHTS * 30, len(hub.steps("upload"))) == (True, 2)
    assert hub.steps("xet_token") == []


def test_xet_reaches_no_host_but_these_servers(hub):
    hub.urls["xet"] = hub.urls["xet"].replace("127.0.0.1", "localhost")
    assert "localhost" in refusal(hub, [], None)
    assert [server for server, *_ in hub.requests if server != "api"] == []
    assert any(path.startswith(hub.urls["xet"]) for path in hub.strays)
    hub.strays.clear()


@pytest.mark.parametrize(
    ("steps", "fault", "words"),
    [
        (["xet_token"], (401, "Token has expired"), ["the Hub answered 401 (Token has expired)", "hf auth login"]),
        (["xet_token"], 403, ["the Hub answered 403", "may write"]),
        (["xet_token"], (403, "Storage limit reached"), ["Storage limit reached", "--model-repo"]),
        (["xet_token"], (429, "Slow down", {"retry-after": "3600"}), ["429 (Slow down)", "Wait 3600 s"]),
        (["grant"], 401, ["storage at http://127.0.0.1", "answered 401", "short-lived token"]),
        (["grant"], 403, ["storage at", "answered 403", "may write"]),
        (STORAGE, 403, ["storage at", "answered 403"]),
        (STORAGE, 429, ["storage at", "answered 429", "Wait a few minutes"]),
        (["seal"], 500, ["storage at", "answered 500", "again"]),
        (["shard"], 401, ["storage at", "answered 401"]),
        (["shard"], 503, ["storage at", "answered 503"]),
    ],
)
def test_refusal_on_xet_is_no_lost_connection(steps, fault, words, hub):
    message = refusal(hub, steps, fault)
    assert [word for word in words if word not in message] == [], message
    assert "connection" not in message


@pytest.mark.parametrize("fault", ["drop", "stall"])
def test_lost_connection_on_xet_names_the_storage(fault, hub, monkeypatch):
    monkeypatch.setenv("HF_XET_CLIENT_READ_TIMEOUT", "100ms")
    assert f"the connection to the Hub's storage at {hub.urls['xet']} failed" in refusal(hub, STORAGE, fault)


def test_rate_limit_on_xet_is_waited_out_as_the_hub_advises(hub, waits):
    # hf_xet's four tries, and the one that fetches the advice.
    hub.faults["xet_token"] += [(429, "Slow down", {"ratelimit": '"api";r=0;t=41'})] * 5
    upload(WEIGHTS)
    assert (hub.space.files["weights.bin"], waits) == (WEIGHTS, [41])


def test_steady_rate_limit_ends_also_after_a_download_has_started_xet(hub, waits, monkeypatch):
    # Unchecked, hf_xet would pause for up to an hour.
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_BASE_DELAY", "3600s")
    monkeypatch.setitem(timeouts._XET_SETTINGS, "HF_XET_CLIENT_RETRY_MAX_DURATION", "20ms")
    monkeypatch.setattr(_xet, "_GLOBAL_XET_HOLDER", _xet.XetSessionHolder())
    shared, before, started = _xet.get_xet_session(), dict(os.environ), time.monotonic()
    assert "answered 429" in refusal(hub, ["grant"], 429)
    assert (len(hub.steps("grant")), waits, time.monotonic() - started < 30) == (16, [2, 4, 8], True)
    assert (_xet.get_xet_session(), dict(os.environ), get_session().timeout.read) == (shared, before, None)


def test_xet_reads_the_limits_as_they_are_meant():
    from hf_xet import XetConfig

    with timeouts.limited_patience():
        settings = dict(XetConfig().items())
    assert settings["client.retry_max_attempts"] * settings["client.retry_max_duration"].total_seconds() == 12


@pytest.mark.parametrize("step", ["tree", "preupload", "batch", "upload", "commit"])
def test_five_minutes_is_all_that_is_waited_on_lfs(step, hub, waits, monkeypatch):
    turn_xet_off(monkeypatch)
    assert "Wait 140 s" in refusal(hub, [step], (429, "Slow down", {"retry-after": "140"}))
    assert waits == [140, 140]


def test_silent_hub_is_given_up_on(hub, monkeypatch):
    monkeypatch.setattr(timeouts, "SILENCE_S", 1)
    assert "timed out" in refusal(hub, ["commit"], "stall")
