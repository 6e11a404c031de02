"""`demo:agent`, and the script that generates its data and trains it."""

from statistics import fmean

import pytest
import torch

import measure
import train
from demo_catalogue import ROUTE_OF, SPLITS, TOOLS
from demo_requests import NO_CALL, phrasings
from tabship.exporter.families.agent.config import NO_TOOL
from tabship.exporter.families.agent.family import AgentFamily

DEMO = AgentFamily.demo / "model.pt"


def test_it_is_small_and_has_tools_on_every_route():
    assert DEMO.stat().st_size <= 8_000_000
    assert [tool["name"] for tool in torch.load(DEMO, weights_only=True)["tools"]] == list(TOOLS)
    assert len(TOOLS) >= 12
    assert set(ROUTE_OF.values()) == set(range(NO_TOOL))


@pytest.mark.parametrize("tool", [*TOOLS, NO_CALL])
def test_no_phrasing_is_in_two_splits(tool):
    by_split = [set(phrasings(tool, split)) for split in SPLITS]
    assert by_split[0]
    assert sum(map(len, by_split)) == len(set.union(*by_split))


def test_it_answers_phrasings_that_it_was_not_trained_on():
    marks = measure.measure(measure.Agent(DEMO), measure.requests("test", 1, 0))
    assert fmean(marks["right tool"]) > 0.7
    assert fmean(marks["right abstention"]) > 0.7
    assert fmean(marks["exact arguments, given the right tool"]) > 0.7


@pytest.mark.slow
def test_training_is_seeded_and_writes_a_checkpoint_that_loads(tmp_path):
    first, second = (train.train(seed=3, updates=2) for _ in range(2))
    torch.testing.assert_close(first["state_dict"], second["state_dict"], rtol=0, atol=1e-6)
    torch.save(first, tmp_path / "agent.pt")
    assert (
        AgentFamily().open_checkpoint(tmp_path / "agent.pt").parameters
        == AgentFamily().open_checkpoint(DEMO).parameters
    )
