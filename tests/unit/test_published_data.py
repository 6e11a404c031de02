"""Against files published by others. They are not part of the project, so these tests skip without them."""

import json
from pathlib import Path

import pytest

import tabship
from support.files import editing_json

DATA = Path(__file__).parents[3] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the published files are not here")


def test_english_checkpoints_configuration_gives_its_recorded_settings(checkpoint_copy, tmp_path):
    recorded = json.loads((DATA / "laya-recorded" / "meta.json").read_text())
    with editing_json(checkpoint_copy / "rl_agent_config.json") as config:
        config.clear()
        config.update(recorded["config"])
    meta = json.loads((tabship.export(checkpoint_copy, tmp_path / "out").folder / "meta.json").read_text())
    for key in ("max_len", "head_max_len", "temperature", "temperature_by_options"):
        assert meta[key] == recorded[key]


def test_laya_for_webs_cases_are_read(export):
    assert sum(len(list(tabship.predict(export, path))) for path in (DATA / "decision-cases").glob("*.json")) == 60
