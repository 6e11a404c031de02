"""The folder of a Trainer's run, which holds its checkpoints and perhaps no model of its own."""

import re
from pathlib import Path

from tabship.core.files import read_json
from tabship.core.progress import Progress

CHECKPOINT_NAME = re.compile(r"checkpoint-(\d+)")
_STATE_NAME = "trainer_state.json"
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin", "adapter_model.bin", "*.onnx", "modules.json")


def _has_weights(folder: Path) -> bool:
    return any(path for pattern in _WEIGHTS for path in folder.glob(pattern))


def pick_checkpoint(run: Path, progress: Progress) -> str | None:
    """The name of its best checkpoint, or else of its last. None unless it is such a folder."""
    if not run.is_dir() or _has_weights(run):
        return None
    steps = {inner.name: int(found[1]) for inner in run.iterdir() if (found := CHECKPOINT_NAME.fullmatch(inner.name))}
    saved = sorted((name for name in steps if _has_weights(run / name)), key=steps.__getitem__)
    # The state is written last, so a checkpoint without one was cut short.
    whole = [name for name in saved if (run / name / _STATE_NAME).is_file()]
    if not saved:
        return None
    last = (whole or saved)[-1]
    state = read_json(run / last / _STATE_NAME) if whole else {}
    # It is a path on the machine that trained.
    best = (
        re.split(r"[/\\]", str(state.get("best_model_checkpoint") or "").rstrip("/\\"))[-1]
        if isinstance(state, dict)
        else ""
    )
    if best in saved:
        progress.note(f"Taking {best}, the run's best checkpoint")
        return best
    why = f"its best, {best:.40}, is gone" if best else "it names no best"
    progress.note(f"Taking {last}, the run's last checkpoint, since {why}")
    return last
