"""What a manifest says of calibration: enough for a later gate to know a case again, and nothing to guess one by."""

import hmac
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from tabship.core.manifest import CalibrationRecord
from tabship.core.names import Precision
from tabship.core.outcomes import Case
from tabship.exporter.calibration.sample import fingerprint


def _key() -> bytes:
    """Made once, and kept out of every export. With a plain hash, whoever had the export could try texts on it."""
    from huggingface_hub import constants

    path, fresh = Path(constants.HF_ASSETS_CACHE) / "tabship" / "calibration.key", secrets.token_bytes(32)
    # A cache that cannot be written costs a later warning, and must not cost the calibration that has just ended.
    with suppress(OSError), FileLock(path.with_suffix(".lock")):
        path.touch(0o600)
        if kept := path.read_bytes():
            return kept
        path.write_bytes(fresh)
    return fresh


def _keyed(key: bytes, state: str) -> str:
    return hmac.new(key, state.encode(), "sha256").hexdigest()[: len(state)]


def recorded(
    used: Sequence[Case],
    own: Sequence[Case],
    tokens: int,
    bits: dict[Precision, dict[str, int]],
    inherited: CalibrationRecord | None,
) -> CalibrationRecord:
    own_states, key = set(map(fingerprint, own)), _key() if own else b""
    states = list(map(fingerprint, used))
    hashes = {_keyed(key, state) if state in own_states else state for state in states}
    return CalibrationRecord(
        cases=len(used),
        own_cases=sum(state in own_states for state in states),
        tokens=tokens,
        states=sorted(hashes.union(inherited.states if inherited else ())),
        bits=bits,
    )


def count_fitted(record: CalibrationRecord, cases: Iterable[Case]) -> int:
    """How many of `cases` took part. A user's own are known only on the machine that calibrated on them."""
    fitted, key = set(record.states), _key() if record.own_cases else b""
    return sum(state in fitted or _keyed(key, state) in fitted for state in map(fingerprint, cases))
