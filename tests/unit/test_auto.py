"""`--precision auto`."""

import shutil

import pytest

import tabship
from support.calibrating import short_calibration, weights_of  # noqa: F401
from support.files import assert_refused, write_cases
from tabship.commands import precision_search
from tabship.core.manifest import Export
from tabship.core.output import staged_folder


@pytest.fixture(autouse=True)
def few_widths(monkeypatch):
    """Far enough apart that each recipe's error differs from the next one's on any processor."""
    monkeypatch.setattr(precision_search, "_NARROW_MEAN_BITS", (4, 5))


@pytest.fixture
def auto(checkpoint, int8_export, tmp_path):
    def export(name="export", **settings):
        """It replaces a copy of another export, and keeps PyTorch's answers from that."""
        folder = shutil.copytree(int8_export, tmp_path / name)
        return tabship.export(checkpoint, folder, precision="auto", fp16_compute=False, **settings)

    return export


@pytest.mark.parametrize(
    ("limits", "recipe"),
    [
        ({"max_mean_dp": 0.5, "max_worst_dp": 1, "tie_margin": 1}, "int4 at 4 bits"),
        ({"max_mean_dp": 0.003}, "int8, calibrated"),
        ({"max_mean_dp": 0.0001}, "fp16"),
    ],
)
def test_the_smallest_recipe_within_the_limits_is_chosen(auto, limits, recipe):
    export = auto(**limits)
    trials = export.manifest.trials
    (chosen,) = (trial for trial in trials if trial.chosen)
    assert chosen.recipe == recipe and not chosen.breaches
    assert all(trial.breaches for trial in trials if trial.download_bytes < chosen.download_bytes)
    (verdict,) = tabship.parity(export.folder).verdicts
    assert verdict.status == "passed" and verdict.download_bytes == chosen.download_bytes
    assert verdict.limits.max_mean_dp == limits["max_mean_dp"]


@pytest.mark.slow
def test_the_parity_cases_do_not_steer_the_search(auto, few_cases, tmp_path):
    others = write_cases(tmp_path / "others.jsonl", ["Quite another matter."])
    first, second = auto("first", cases=few_cases), auto("second", cases=others)
    assert weights_of(first) == weights_of(second) and first.manifest.trials == second.manifest.trials


def test_when_nothing_fits_the_nearest_trade_offs_are_shown(cli, checkpoint, int8_export, tmp_path):
    plain = Export.open(int8_export)
    size = plain.download_bytes(plain.manifest.variants[0]) - 5000
    flags = ("--precision", "auto", "--no-fp16-compute", "--max-size", size, "--max-mean-dp", 0.003)
    with staged_folder(tmp_path / "reports", "reports") as earlier:
        (earlier / "build.json").write_text('{"passed": true}')
    run = cli("build", checkpoint, "--out", tmp_path / "site", "--work", tmp_path, *flags)
    assert run.returncode == 1 and not (tmp_path / "export").exists() and not (tmp_path / "reports").exists()
    assert "most faithful within the size is int4 at 5 bits" in run.stdout
    assert "smallest within the other limits is int8, calibrated" in run.stdout


@pytest.mark.slow
def test_a_size_below_every_recipe_names_the_smallest(auto):
    with pytest.raises(tabship.NothingFits, match=r"The smallest recipe, int4 at 4 bits, needs 6\d\d") as raised:
        auto(max_size="1kB")
    assert all(trial.breaches for trial in raised.value.trials)


@pytest.mark.slow
def test_the_portable_target_has_narrow_recipes_too(auto):
    assert [trial.recipe for trial in auto(target="portable").manifest.trials if trial.chosen] == ["int4 at 4 bits"]


def test_auto_stands_alone_and_only_it_takes_limits(cli, checkpoint, tmp_path):
    export = ("export", checkpoint, "--out", tmp_path / "export")
    assert_refused(cli(*export, "--precision", "auto,fp16"), "alone")
    assert_refused(cli(*export, "--max-size", "1MB"), "--max-size", "--precision auto")
