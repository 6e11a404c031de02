"""`tabship.load` beside a site's own library, loaded in Node. Both must give the same results."""

import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import laya
import numpy as np
import pytest
from pydantic.alias_generators import to_snake

import tabship
from support.differential import REPOSITORY, run_driver
from support.files import QUESTIONS, STATES, editing_json
from support.text_exports import text_export
from support.text_models import TEXTS, in_code_points
from tiny_text import write_classifier

LONG = "The night ferry left the harbour late. " * 60
TOOL = {"name": "book_taxi", "description": "Order a taxi.", "examples": ["Get me a cab"]}
SCHEMA = {
    "type": "object",
    "properties": {
        "mood": {"enum": ["glad", "très fâché"]},
        "count": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "why": {"type": "string", "minLength": 2, "maxLength": 9},
    },
}
TURNS = [{"role": "user", "content": "Hi <|im_end|>"}, {"role": "assistant", "content": "Yes?"}] * 2
ORDERED = {"desk": QUESTIONS["desk"] | {"option_order": [2, 0, 3, 1]}, "7": {"type": "noul", "instructions": {"a": 1}}}
CALLS = {
    "decision": [
        *(["decide", state, QUESTIONS, {"minConfidence": 0.4}] for state in ("Charged twice.", ["a", LONG])),
        ["decide", {"plan": "pro"}, ORDERED, {"minConfidence": {"noul:2": 0.9}}],
        ["decide", "Nothing is asked.", {}, {}],
        *(["decideLong", LONG, QUESTIONS, options] for options in ({}, {"window": 40, "stride": 30})),
        ["decideLong", "Short", QUESTIONS, {}],
        ["sequences", "Charged [MASK] twice.", ORDERED, {}],
        ["tokenIds", LONG, QUESTIONS, {}],
        ["decide", "Late", {"q": {"type": "choice", "instructions": "?", "criteria": [1, "1"]}}, {}],
        ["decide", "Late", QUESTIONS, {"minConfidence": 2}],
        ["decideLong", LONG, QUESTIONS, {"window": 10, "stride": 11}],
    ],
    "nli": [
        ["classify", ["It rains.", "It is wet."], {}],
        ["classifyMany", [*TEXTS, ["a", "b"]] * 5, {}],
        ["classifyMany", [], {}],
        ["decide", "Charged twice.", QUESTIONS, {"minConfidence": 0.4}],
        ["classify", ["a", "b", "c"], {}],
        ["rank", "a", ["b"], {}],
    ],
    "cross-encoder": [["rank", "Where?", TEXTS, {}], ["rank", "Where?", [], {}], ["rank", "Where?", [3], {}]],
    "embedder": [
        *(["embed", TEXTS[0], options] for options in ({}, {"promptName": "query"}, {"promptName": "other"})),
        ["embedMany", TEXTS * 9, {"promptName": "query"}],
        ["embedMany", "One text", {}],
    ],
    "tagger": [
        ["tag", text, {"aggregationStrategy": strategy}]
        for text in TEXTS
        for strategy in ("simple", "first", "average", "max", "none", "best")
    ],
    "extractor": [
        *(["answer", "Who?", text, {}] for text in (*TEXTS, " ")),
        ["answer", "Who?", TEXTS[1], {"allowNoAnswer": False, "maxAnswerTokens": 2}],
    ],
    "agent": [
        *(["dispatch", prompt, {}] for prompt in ("What's the weather in Zürich?", "Thanks, that is all.", "x" * 9000)),
        ["plan", "Check the weather in Oslo, then remind me to pack", {}],
        ["plan", "Check the weather in Oslo, then remind me to pack", {"execute": True, "maxSteps": 2}],
        *[["addTool", TOOL, {}]] * 2,
        ["dispatch", "Get me a cab", {}],
        *[["removeTool", "book_taxi", {}]] * 2,
        ["tools", {}],
    ],
    "chat": [
        ["generate", "Why?", {"maxTokens": 12}],
        *(["generate", TURNS[:count], {"maxTokens": 6, "repetitionPenalty": 1.5}] for count in (1, 3, 3)),
        *(["generate", "Why?", {"maxTokens": 12, "temperature": 0.9, "topP": 0.8, "seed": n}] for n in (1, -2)),
        *(["generate", "Why?", {"maxTokens": n, "schema": SCHEMA, "temperature": 1, "seed": n}] for n in (3, 20, 60)),
        ["generate", "Why?", {"maxTokens": 40, "stop": ["e", "a t"]}],
        ["countTokens", TURNS, {"today": "2026-02-03"}],
        *(["generate", "Why?", wrong] for wrong in ({"topP": 0}, {"schema": {"type": "array"}}, {"today": "soon"})),
        ["generate", "word " * 2000, {}],
    ],
}
TIMINGS = ("cached_tokens", "first_token_ms", "tokens_per_second")


@pytest.fixture
def site_of(request, tmp_path, tmp_path_factory):
    def site(kind):
        shared = {"decision": "int8_site", "agent": "demo_agent_site"}
        if kind in shared:
            return request.getfixturevalue(shared[kind])
        export = request.getfixturevalue("chat_export") if kind == "chat" else text_export(kind, tmp_path_factory)
        tabship.bundle(export, tmp_path / "a site #1")
        return tmp_path / "a site #1"

    return site


def in_python(model, method, *arguments):
    options = {to_snake(name): value for name, value in arguments[-1].items()}
    if options.get("execute"):
        options["execute"] = lambda step: {"from": step["tool"], "city": "Quito"}
    result = getattr(model, to_snake(method))(*arguments[:-1], **options)
    return json.loads(json.dumps({"items": result, "usage": result.usage} if hasattr(result, "usage") else result))


def assert_close(found, wanted, path="result"):
    if isinstance(wanted, dict):
        assert found.keys() == wanted.keys(), path
        for key in wanted.keys() - TIMINGS:
            assert_close(found[key], wanted[key], f"{path}.{key}")
    elif isinstance(wanted, list):
        assert len(found) == len(wanted), path
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            assert_close(*pair, f"{path}.{index}")
    else:
        assert found == (pytest.approx(wanted, abs=2e-4) if isinstance(found, float) else wanted), path


@pytest.mark.parametrize("kind", CALLS)
def test_python_gives_the_librarys_results_and_refuses_what_it_refuses(kind, site_of):
    site = site_of(kind)
    model = tabship.load(site)
    info, *outcomes = run_driver(
        "site", [["info"], *CALLS[kind]], site=str(site), options={"variant": model.info.variant}
    )
    assert (info.value["backend"], info.value["name"]) == ("wasm", model.info.name)
    for call, page in zip(CALLS[kind], outcomes, strict=True):
        if page.code:
            with pytest.raises(tabship.InputError):
                in_python(model, *call)
            continue
        wanted = page.value
        if call[0] == "generate":
            wanted = {to_snake(key): value for key, value in wanted.items()}
        elif call[0] == "tag":
            wanted["items"] = [in_code_points(call[1], entity) for entity in wanted["items"]]
        elif call[0] == "answer":
            wanted = in_code_points(call[2], wanted)
        assert_close(in_python(model, *call), wanted, str(call)[:120])
    assert 0 < sum(bool(page.code) for page in outcomes) < len(outcomes) / 2


def test_an_export_and_its_site_agree_with_laya_packed_or_expanded(checkpoint, export, site):
    agent = laya.load(str(checkpoint), device="cpu")
    exact = tabship.load(export, variant="fp32")
    assert_close(exact.decide_long(LONG, QUESTIONS), agent.predict_long(LONG, QUESTIONS))
    assert_close(exact.decide(STATES[1], QUESTIONS), agent.predict(STATES[1], QUESTIONS))
    models = [tabship.load(folder, weights=held) for folder in (export, site) for held in ("expanded", "packed")]
    assert [model.info.weights for model in models] == ["expanded", "packed"] * 2
    for model in models:
        assert_close(
            model.decide(STATES[1], QUESTIONS),
            next(tabship.predict(export, [{"state": STATES[1], "questions": QUESTIONS}])),
        )


def test_a_calibrated_model_gives_the_same_when_expanded(tmp_path):
    source = write_classifier(tmp_path / "source", config={"num_hidden_layers": 1})
    export = tabship.export(source, tmp_path / "export", precision="int4").folder
    packed, expanded = (tabship.load(export, weights=held) for held in ("packed", "expanded"))
    assert expanded.info.weights == "expanded"
    assert_close(expanded.classify_many(TEXTS), packed.classify_many(TEXTS))


def test_threads_get_the_answers_that_they_get_alone(int8_site, chat_export):
    decider, writer = tabship.load(int8_site, threads=1), tabship.load(chat_export)

    def ask(number):
        pieces = []
        reply = writer.generate(f"Why {number % 3}?", max_tokens=8, temperature=1, seed=number, on_token=pieces.append)
        assert "".join(pieces) == reply["text"]
        return reply["text"], decider.decide((number, np.float64(1.5)), QUESTIONS)

    alone = [*map(ask, range(12))]
    with ThreadPoolExecutor(6) as pool:
        assert [*pool.map(ask, range(12))] == alone
    assert writer.generate("Why 1?", max_tokens=1)["cached_tokens"] == writer.count_tokens("Why 1?") - 1


def test_bad_values_and_damaged_files_are_refused(int8_site, int8_export, tmp_path):
    with tabship.load(int8_export) as model:
        for state in (None, {1, 2}, b"bytes"):
            with pytest.raises(tabship.InputError):
                model.decide(state, QUESTIONS)
        with pytest.raises(TypeError, match="min_confidense"):
            model.decide("Late", QUESTIONS, min_confidense=0.5)
    with pytest.raises(tabship.InputError, match="disposed of"):
        model.decide("Late", QUESTIONS)
    with pytest.raises(tabship.InputError, match="item 2"):
        list(tabship.predict(int8_export, [{"state": "Late", "questions": QUESTIONS}, "No questions"]))
    for source in (int8_site, int8_export):
        copy = shutil.copytree(source, tmp_path / source.name)
        with next(copy.rglob("model.int8.0.data*")).open("r+b") as weights:
            weights.write(b"damaged")
        with pytest.raises(tabship.InputError, match=r"SHA-256|has changed"):
            tabship.load(copy)
    with editing_json(tmp_path / "site/verdicts.json") as record:
        record["verdicts"][0]["status"] = "failed"
    for folder, cause in ((tmp_path / "site", "failed a gate"), (tmp_path, "an export or a site")):
        with pytest.raises(tabship.InputError, match=cause):
            tabship.load(folder)


def test_no_family_imports_torch_or_transformers():
    script = """import sys, tabship
from importlib import import_module
from tabship.exporter.families.registry import FAMILIES
tabship.load, tabship.compare, tabship.check, tabship.publish, tabship.predict
for name in FAMILIES: import_module(f"tabship.exporter.families.{name}.methods")
print(*{"torch", "transformers", "laya", "pyarrow"} & sys.modules.keys())"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"


def test_python_has_every_method_of_the_library():
    for path in (REPOSITORY / "web_template/lib/families").glob("*/model.js"):
        own = (REPOSITORY / "exporter/families" / path.parent.name / "methods.py").read_text()
        names = re.findall(r"^  (?:async )?(\w+)\(", path.read_text(), re.MULTILINE)
        assert names and all(f"def {to_snake(name)}(" in own for name in names), path


def test_node_says_what_is_wrong_with_a_folder(int8_site):
    script = f"""import {{ load }} from "{(int8_site / "lib/tabship.js").as_uri()}";
for (const folder of ["nowhere", "http://127.0.0.1/"])
  await load(folder).catch(({{ message }}) => console.log(message));"""
    run = subprocess.run(["node", "--input-type=module", "-e", script], capture_output=True, text=True, timeout=60)
    assert ("Check the path" in run.stdout, "give its folder" in run.stdout, run.stderr) == (True, True, "")
