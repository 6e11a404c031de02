"""On the real output of laya-train."""

import json

import laya
import pytest

import tabship
from support.files import assert_refused, write_cases
from support_tickets import QUESTIONS, fine_tune
from tabship.parity.reference.answers_file import Answers

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:laya")]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    return fine_tune(tmp_path_factory.mktemp("tuned") / "tickets", epochs=3)


def test_own_questions_and_thresholds_reach_parity_and_the_page(tuned, tmp_path, few_cases):
    thresholds = json.loads((tuned / "rl_agent_config.json").read_text())["training"]["abstention_thresholds"]
    out = tabship.export(tuned, tmp_path / "out").folder
    assert tabship.parity(out, cases=few_cases).passed
    tabship.bundle(out, tmp_path / "site")

    for name in ("private", "builtin"):
        own = [row for row in Answers.open(out / "gate" / f"{name}.jsonl") if row.case.questions == QUESTIONS]
        assert len(own) == 4
    default = json.loads((tmp_path / "site" / "examples.json").read_text())["examples"][0]
    assert json.loads(default["questions_json"]) == QUESTIONS
    assert default["min_confidence"] == thresholds
    assert default["result"]["answers"]["desk"]["abstention_threshold"] == thresholds["choice:3-5"]
    # laya-train records where its data was.
    assert not [path for path in (tmp_path / "site").rglob("*.json*") if "tickets.jsonl" in path.read_text()]


def test_rows_without_questions_take_the_checkpoints(tuned, tmp_path):
    (tmp_path / "states.txt").write_text("My card was charged twice.\n")
    (result,) = tabship.predict(tabship.export(tuned, tmp_path / "out").folder, tmp_path / "states.txt")
    assert list(result["answers"]) == list(QUESTIONS)


def test_calibration_file_gives_layas_calibrated_result(cli, tuned, tmp_path):
    path = tmp_path / "calibration.json"
    agent = laya.load(str(tuned), device="cpu")
    plain = agent.predict("The parcel is lost.", QUESTIONS)
    agent.temperature, agent.temperature_by_options = [4.0, 1.0, 3.0], {"noul:2": 4.5}
    agent.binning_map = {"choice:3-5": {"bins": 2, "values": [0.125, 0.625]}}
    agent.save_calibration(str(path))
    expected = laya.load(str(tuned), device="cpu", calibration=str(path)).predict("The parcel is lost.", QUESTIONS)

    run = cli("export", tuned, "--out", tmp_path / "out", "--precision", "fp32", "--laya-calibration", path)
    assert (run.returncode, "warning" in run.stderr) == (0, False)
    (found,) = tabship.predict(tmp_path / "out", write_cases(tmp_path / "c.jsonl", ["The parcel is lost."], QUESTIONS))
    for name, key in (("desk", "probabilities"), ("desk", "answer_confidence"), ("urgent", "noul")):
        assert found["answers"][name][key] == pytest.approx(expected["answers"][name][key], abs=1.5e-4)
        assert found["answers"][name][key] != pytest.approx(plain["answers"][name][key], abs=1e-3)

    path.write_text('{"temperature": [1]}')
    assert_refused(cli("export", tuned, "--out", tmp_path / "out", "--laya-calibration", path), path, "temperature")
