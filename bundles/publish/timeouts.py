"""Limits on how long the Hub's client may wait. Left alone it waits for hours, and on Xet without a word."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from huggingface_hub import get_session
from huggingface_hub.utils import _xet, hf_raise_for_status  # type: ignore[attr-defined]

# The Hub gives itself a minute for a commit.
SILENCE_S = 120
# hf_xet's own five pauses grow to minutes, for each request, whatever the server advises.
_XET_SETTINGS = {"HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": "3", "HF_XET_CLIENT_RETRY_MAX_DURATION": "4s"}


@contextmanager
def limited_patience() -> Iterator[None]:
    """The client is shared with the rest of the process, so all is put back afterwards. The user's variables win."""
    with ExitStack() as stack:

        def replace(owner: object, name: str, value: object) -> None:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        for name in _XET_SETTINGS.keys() - os.environ.keys():
            os.environ[name] = _XET_SETTINGS[name]
            stack.callback(os.environ.pop, name)
        # huggingface_hub 0.x, which transformers 4 needs, has neither of the following.
        if holder := getattr(_xet, "_GLOBAL_XET_HOLDER", None):
            # A session reads its settings once, and an earlier download may have started the shared one.
            replace(_xet, "_GLOBAL_XET_HOLDER", type(holder)())
        if hooks := getattr(session := get_session(), "event_hooks", None):
            replace(session, "timeout", SILENCE_S)
            replace(session, "event_hooks", hooks | {"response": [*hooks["response"], _raise_if_told_to_wait]})
        yield


def _raise_if_told_to_wait(response: Any) -> None:
    """The client would sleep for as long as it is told, five times over. The caller decides instead."""
    if response.status_code == 429 or (response.is_error and "retry-after" in response.headers):
        response.read()
        hf_raise_for_status(response)
