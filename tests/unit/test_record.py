"""What a site's record keeps from one check to the next."""

import pytest

import tabship
from support.files import editing_json
from tabship.bundles.site.index import open_site
from tabship.bundles.site.record import changed_files, merged, unjudged, variants_without_a_pass, write_record
from tabship.parity.verdicts.verdict import Report

PRIVATE = {"private": True, "cases": 900, "cases_total": 900, "cases_tag": "aaaa"}
BUILTIN = {"private": False, "cases": 50, "cases_total": 50, "cases_tag": "bbbb"}


@pytest.fixture
def record(site_copy):
    """Records a run of the first graph on WASM, and gives what the record then says of that graph."""

    def run(status, **fields):
        site = open_site(site_copy)
        fresh = next(v for v in unjudged(site.models[0], "chromium") if v.backend == "wasm").model_copy(
            update={"status": status, **PRIVATE, **fields}
        )
        earlier = Report.read(site_copy / "verdicts.json")
        verdicts = merged(site, earlier, site.judged_files(site_copy.joinpath), [fresh])
        run.report = write_record(site_copy, site, verdicts)
        return [verdict.status for verdict in run.report.verdicts if verdict.key == fresh.key]

    return run


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({}, "passed"),
        ({"cases": 8, "cases_total": 8}, "failed"),
        ({"cases_tag": "cccc"}, "failed"),
        ({"cases": 40, "budget_s": 5}, "failed"),
        (BUILTIN, "failed"),
    ],
    ids=["same cases", "fewer cases", "as many other cases", "a sample", "built-in cases"],
)
def test_failure_stands_until_its_cases_pass(later, status, record):
    record("failed")
    assert record("passed", **later) == [status]


def test_failure_outlives_an_edit_and_a_pass_does_not(record, site_copy):
    record("failed")
    record("passed", backend="webgpu", adapter="any")
    next(site_copy.rglob("*.css")).write_text("body { color: red }")
    assert record("passed", **BUILTIN) == ["failed"]
    assert {v.status for v in record.report.verdicts if v.backend == "webgpu"} == {"not run"}
    assert {v.status for v in record.report.verdicts if v.backend == "cpu"} == {"passed"}


def test_one_failure_does_not_hide_another(record):
    record("failed")
    assert record("failed", **BUILTIN) == ["failed", "failed"]
    assert record("passed", **BUILTIN) == ["failed"]
    assert record("failed", cases=1) == ["failed"]
    assert record("passed", cases=899) == ["failed"]
    assert record("passed") == ["passed"]


def test_failure_outlives_a_new_bundle_of_the_same_variant_only(record, checkpoint, int8_export, site_copy, tmp_path):
    record("failed")
    tabship.bundle(int8_export, site_copy, title="Again")
    assert record("passed", **BUILTIN) == ["failed"]
    tabship.bundle(tabship.export(checkpoint, tmp_path / "other", target="portable").folder, site_copy)
    assert record("passed", **BUILTIN) == ["passed"]


def test_software_does_not_clear_a_gpus_failure(record):
    record("failed", backend="webgpu", adapter="nvidia hopper")
    assert record("passed", backend="webgpu", adapter="google swiftshader", software_adapter=True) == ["failed"]
    assert record("passed", backend="webgpu", adapter="nvidia ampere") == ["passed"]


def test_the_whole_model_clears_a_failure_of_the_first_releases_cut_graph(record):
    on_gpu = {"backend": "webgpu", "adapter": "google swiftshader", "software_adapter": True}
    record("failed", cut=True, cases=30, **on_gpu)
    assert record("passed", **BUILTIN | on_gpu) == ["failed"]
    assert record("passed", cases=4, shortest_first=True, **on_gpu) == ["failed"]
    assert record("passed", **on_gpu) == ["passed"]


def test_the_shortest_cases_do_not_clear_a_failure_on_others(record):
    record("failed", cases=3)
    assert record("passed", cases=5, shortest_first=True) == ["failed"]


def test_a_renamed_model_does_not_shed_its_record(site_copy, few_cases):
    with editing_json(site_copy / "site.json") as index:
        index["models"][0]["name"] = "Triage"
    with pytest.raises(tabship.InputError, match="records no gate for Triage"):
        list(tabship.predict(site_copy, few_cases))


def test_the_cpus_passes_are_not_about_other_weights(record, site_copy):
    with editing_json(site_copy / "site.json") as index:
        index["models"][0]["files"]["model.int8.0.data"]["sha256"] = "0" * 64
    record("passed")
    assert {v.status for v in record.report.verdicts if v.backend == "cpu"} == {"not run"}


@pytest.mark.parametrize(("budget_s", "is_accepted"), [(None, False), (5, True)])
def test_a_sample_proves_a_variant_only_if_it_was_asked_for(budget_s, is_accepted, record, site_copy):
    record("passed", cases=20, budget_s=budget_s)
    site, verdicts = open_site(site_copy), record.report.verdicts
    assert ("int8 of tiny" not in variants_without_a_pass(site, verdicts, ["wasm"])) == is_accepted
    assert "int8 of tiny" in variants_without_a_pass(site, verdicts, ["wasm"], every_case=True)


def test_a_first_release_record_is_held_to_the_files_that_it_lists(site):
    index = open_site(site)
    judged = index.judged_files(site.joinpath)
    earlier = {name: sha256 for name, sha256 in judged.items() if name not in ("site.json", *index.references)}
    assert changed_files(index, earlier, judged) == []
    assert changed_files(index, earlier, judged | {"index.html": ""}) == ["index.html"]


def test_predict_runs_a_failed_variant_only_by_name(record, site_copy, export_copy, few_cases):
    record("failed")
    passed_over = list(tabship.predict(site_copy, few_cases))
    assert passed_over == list(tabship.predict(site_copy, few_cases, precision="fp16"))
    assert passed_over != list(tabship.predict(site_copy, few_cases, precision="int8"))
    tabship.parity(export_copy, cases=few_cases, max_size="1kB")
    with pytest.raises(tabship.InputError, match="Every variant has failed a gate"):
        list(tabship.predict(export_copy, few_cases))
