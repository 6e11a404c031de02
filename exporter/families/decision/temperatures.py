"""The temperatures that laya would apply: a checkpoint's own, or those of a calibration file."""

import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from tabship.core.errors import InputError, first_line
from tabship.core.files import read_json
from tabship.core.progress import Progress
from tabship.exporter.families.decision.config import AgentConfig

_LOWEST, _HIGHEST = 0.5, 5.0


class Calibration(NamedTuple):
    temperature: list[float]
    temperature_by_options: dict[str, float]
    binning_map: dict[str, Any]


def calibration(config: AgentConfig, raw_config: object, path: Path | None, progress: Progress) -> Calibration:
    values = [*config.temperature, *config.temperature_by_options.values()]
    if path is None and all(type(value) in (int, float) and 0 < value < 1e9 for value in values):
        # Plain numbers need only confining. The rest is left to laya, at the price of importing torch.
        confined = [min(max(float(value), _LOWEST), _HIGHEST) for value in values]
        return Calibration(confined[:3], dict(zip(config.temperature_by_options, confined[3:], strict=True)), {})

    from laya.calibrate import apply_calibration_payload

    payload = read_json(path) if path else config.model_dump(include={"temperature", "temperature_by_options"})
    agent = SimpleNamespace(cfg=raw_config)
    if isinstance(payload, dict):
        # laya warns when the checkpoint has merely moved. Only a different configuration is worth a warning.
        agent.model_id_or_path, agent.subfolder = payload.get("model_id_or_path"), payload.get("subfolder")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            apply_calibration_payload(agent, payload)
        except ValueError as error:
            raise InputError(f"{path}: {first_line(error)}. Write it with laya's `save_calibration`.") from error
    if any("fitted for" in str(warning.message) for warning in caught):
        progress.warn(f"{path} was fitted for a checkpoint with another configuration. It is applied all the same.")
    return Calibration(agent.temperature, agent.temperature_by_options, agent.binning_map or {})
