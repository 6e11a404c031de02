"""A pass in the browser means every case, and the result that a visitor reads."""

import json
import re
import shutil

import pytest

import tabship
from support.checks import LEAST, PACKED, WASM_FLAGS, sabotage, write_short_example
from support.files import QUESTIONS, write_cases
from support.text_exports import text_export
from tabship.bundles.check import plan, runner
from tabship.bundles.engines import onnxruntime
from tabship.bundles.publish.files import site_files
from tabship.bundles.publish.gate_status import clearance
from tabship.bundles.site.index import open_site

# A software GPU runs no expanded graph unless it is required, so this check goes by the record alone.
NO_RUN = ("--backend", "webgpu", "--chromium-flag=--disable-features=WebGPUService")
COUNT = 20
STATES = [*(f"Parcel {number} is late." for number in range(1, COUNT)), "SECRET zebra"]
TWO_QUESTIONS = {"SECRET desk": QUESTIONS["desk"], "upset": QUESTIONS["upset"]}


def spoil_results(site, spoilers):
    """`spoilers` are the entries of an object, each of which changes the result of the method that it is named for."""
    with (site / "lib" / "families" / "models.js").open("a") as source:
        source.write(f"""
        const least = (scores) => Object.keys(scores).sort((a, b) => scores[a] - scores[b])[0];
        for (const {{ prototype }} of Object.values(MODELS)) {{
          for (const [name, spoil] of Object.entries({{ {spoilers} }})) {{
            const method = prototype[name];
            if (!method) continue;
            prototype[name] = async function (...args) {{
              const result = await method.apply(this, args);
              spoil(result, ...args);
              return result;
            }};
          }}
        }}""")


@pytest.fixture(scope="module")
def gated_export(int8_export, tmp_path_factory):
    export = shutil.copytree(int8_export, tmp_path_factory.mktemp("proof") / "export")
    assert tabship.parity(export, cases=write_cases(export.with_name("SECRET.jsonl"), STATES, TWO_QUESTIONS)).passed
    return export


@pytest.fixture
def check(cli, gated_export, tmp_path):
    def run(*flags):
        return cli("check", run.site, *WASM_FLAGS, "--reference", gated_export, "--verbose", *flags)

    run.site = tmp_path / "site"
    tabship.bundle(gated_export, run.site, examples=write_short_example(tmp_path / "example.jsonl"))
    return run


def objections(site):
    return clearance(site, open_site(site), site_files(site)).objections


def test_the_last_case_fails_the_site_for_good_and_is_named_by_its_line(check, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "SOFTWARE_SAMPLE_S", 0.001)
    spoil_results(check.site, """decide: (result, state) => state === "SECRET zebra" && (result.usage = {})""")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    run = check("--markdown", tmp_path / "r.md", "--junit", tmp_path / "r.xml")
    assert run.returncode == 1
    assert f"SECRET.jsonl line {COUNT} has another result: result.usage.input_tokens" in run.stdout
    for name in ("r.md", "r.xml", "summary.md"):
        text = (tmp_path / name).read_text()
        assert (f"line {COUNT} has another result" in text, "SECRET" in text) == (True, False)
        assert re.search(r"line \d+, question \d Δp", text)
    assert "SECRET" not in (check.site / "verdicts.json").read_text()

    next(check.site.rglob("*.css")).write_text("body { color: red }")
    again = cli("check", check.site, *NO_RUN)
    assert (again.returncode, f"still records a failure of int8 on wasm (fp32 compute) on {COUNT}" in again.stdout) == (
        1,
        True,
    )
    assert "results are not PyTorch's" in objections(check.site)[0]


def test_a_named_budget_is_a_labelled_sample_with_the_cpus_worst_cases(check, gated_export, tmp_path):
    reports = {kind: tmp_path / f"report.{kind}" for kind in ("json", "junit", "markdown", "html")}
    run = check("--budget", 0.001, *(word for kind, path in reports.items() for word in (f"--{kind}", path)))
    (verdict,) = json.loads(reports["json"].read_text())["verdicts"]
    on_cpu = json.loads((gated_export / "gate" / "parity.json").read_text())["verdicts"]
    worst = {case["number"] for each in on_cpu for case in each["worst_cases"]}
    assert (run.returncode, verdict["sampled"], verdict["cases"]) == (0, True, len(worst))
    assert {case["number"] for case in verdict["worst_cases"]} <= worst
    assert verdict["tokenizer_strings"] >= 2000
    words = f"sampled {len(worst)} of {COUNT} cases"
    assert words in next(line for line in run.stdout.splitlines() if line.startswith("PASSED"))
    assert [words in reports[kind].read_text() for kind in ("junit", "markdown", "html")] == [True] * 3
    assert objections(check.site) == []

    required = check("--budget", 0.001, "--require", "wasm")
    assert (required.returncode, "has not passed whole on it, on every case" in required.stdout) == (1, True)


def test_token_ids_are_compared_beyond_the_sample(check, gated_export, monkeypatch):
    worst = json.loads((gated_export / "gate" / "parity.json").read_text())["verdicts"]
    line = min({*range(1, COUNT)} - {case["number"] for each in worst for case in each["worst_cases"]})
    spoil = f'readState(state === "{STATES[line - 1]}" ? "other" : state, encode)'
    sabotage(check.site, "families/decision/index.js", "readState(state, encode)", spoil)
    monkeypatch.setenv("TABSHIP_HIDE_CASES", "1")
    run = check("--budget", 0.001)
    assert (run.returncode, f"  line {line} was tokenized otherwise" in run.stdout) == (1, True)
    assert "SECRET" not in run.stdout


def test_a_tokenizer_that_is_wrong_only_beyond_the_cases_fails(check):
    spoil = """export function createTokenizer(...args) {
      const right = rightTokenizer(...args);
      return { ...right, encode: (text, ...rest) => right.encode(text.replaceAll(/\\p{Script=Thai}/gu, ""), ...rest) };
    }
    function rightTokenizer("""
    sabotage(check.site, "tokenizer.js", "export function createTokenizer(", spoil)
    run = check("--budget", 0.001)
    assert (run.returncode, "seeded strings were tokenized otherwise" in run.stdout) == (1, True)


@pytest.mark.slow
def test_software_webgpu_is_a_sample_only_beside_wasm_and_needs_a_readable_log(check, gated_export, monkeypatch):
    monkeypatch.setattr(plan, "SOFTWARE_SAMPLE_S", 0.001)
    monkeypatch.setattr(runner, "MIN_SAMPLE_DECISIONS", 1)
    options = PACKED | {"reference": gated_export}
    report = tabship.check(check.site, **options)
    ran = [(v.backend, v.cases, v.sampled) for v in report.verdicts if v.status == "passed"]
    assert (report.passed, report.samples, ran) == (True, [], [("webgpu", 1, True), ("wasm", COUNT, False)])

    monkeypatch.setattr(onnxruntime, "_PLACEMENT_HEADING", re.compile("what no runtime says"))
    report = tabship.check(check.site, backend="webgpu", engine="onnxruntime", software_budget=0.001, **options)
    assert (report.passed, report.verdicts[0].reason) == (
        False,
        "the runtime's log does not say which nodes ran on the CPU",
    )


@pytest.mark.slow
def test_edited_answers_fail_every_check_until_the_site_is_bundled_again(check, cli, gated_export):
    examples = check.site / "examples.json"
    examples.write_text(examples.read_text().replace('"name": "', '"name": "edited ', 1))
    for run in (check("--budget", 0.001), cli("check", check.site, *NO_RUN)):
        assert (run.returncode, "examples.json was edited" in run.stdout) == (1, True)
    assert "examples.json was edited" in objections(check.site)[0]
    tabship.bundle(gated_export, check.site)
    assert check("--budget", 0.001).returncode == 0


@pytest.mark.slow
def test_a_public_method_that_spoils_its_result_fails_in_every_family(
    int8_export, agent_export, app_exports, tmp_path_factory, tmp_path
):
    texts = [text_export(kind, tmp_path_factory) for kind in ("classifier", "embedder", "tagger", "extractor")]
    tabship.bundle([int8_export, agent_export, *app_exports("chat"), *texts], tmp_path / "site")
    spoilers = """
      decide(result) {
        for (const each of Object.values(result.answers)) if (each.choice) each.choice = least(each.probabilities);
      },
      classify: (result) => (result.label = least(result.scores)),
      embed: (result) => result.embedding.reverse(),
      tag: (entities) => (entities[0].end -= 1),
      answer: (result) => (result.start += 1),
      dispatch: (result) => (result.route = least(result.routes)),
      generate: (result) => (result.promptTokens += 1),
    """
    spoil_results(tmp_path / "site", spoilers)
    report = tabship.check(tmp_path / "site", **LEAST)
    found = {v.family: v.mismatches[0].detail.split(" ")[0].split(".")[-1] for v in report.verdicts if v.mismatches}
    fields = {
        "decision": "choice",
        "agent": "route",
        "chat": "input_tokens",
        "classifier": "label",
        "embedder": "embedding",
        "tagger": "end",
        "extractor": "start",
    }
    assert (report.passed, found) == (False, fields)


@pytest.mark.slow
def test_a_fault_in_batches_or_in_decide_long_fails(int8_export, tmp_path_factory, tmp_path):
    texts = [text_export(kind, tmp_path_factory) for kind in ("classifier", "embedder")]
    tabship.bundle([int8_export, *texts], tmp_path / "site")
    spoilers = """
      decideLong: (result) => (result.answers = {}),
      classifyMany: (results) => results.reverse(),
      embedMany: (results) => results.fill(results[0]),
    """
    spoil_results(tmp_path / "site", spoilers)
    decision, *others = tabship.check(tmp_path / "site", **LEAST).verdicts
    assert decision.mismatches[0].detail.startswith("result.answers")
    assert ["another result among others than alone" in verdict.reason for verdict in others] == [True, True]
