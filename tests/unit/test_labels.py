import json
from types import SimpleNamespace

import pytest

from support.files import QUESTIONS
from tabship import InputError
from tabship.core.cases.file import CasesFile
from tabship.core.outcomes import Case
from tabship.exporter.families.agent.labels import first_step_option
from tabship.exporter.families.classifier.scores import right_options
from tabship.exporter.families.labels import typed_options

ASKED = {
    **QUESTIONS,
    "code": {"type": "choice", "instructions": "Which code?", "criteria": {"7": "seven", "1": "one"}},
    "spam": {"type": "noul", "instructions": "It is spam", "labels": {"false": "ham", "true": "junk"}},
}


def read(folder, name, text, questions=None, **columns):
    (folder / name).write_text(text)
    return [case for _, case in CasesFile(folder / name, **columns).read(questions)]


def options(folder, **row):
    (case,) = read(folder, "a.jsonl", json.dumps({"state": "x", **row}), ASKED)
    return {} if case.expected is None else typed_options(case)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        *[("desk", "faults"), ("code", 1), ("code", "7")],
        *(("upset", label) for label in (True, False, 1, 0.0, " Yes", "FALSE", "1")),
        *(("grade", label) for label in (0, 2, "1", 0.4, 1.75)),
    ],
)
def test_expected_is_read_as_laya_train_reads_it(name, label, tmp_path):
    from laya.train import target_from_expected, to_internal

    target = target_from_expected(to_internal(name, ASKED[name]), label)
    assert options(tmp_path, expected={name: label}) == {name: target.index(max(target))}


@pytest.mark.parametrize(
    ("name", "probabilities"),
    [("desk", {"other": 3, "billing": 1}), ("upset", {"true": 0.3}), ("upset", {"true": "0.9"}), ("grade", {"2": 1})],
)
def test_gold_is_read_as_laya_train_reads_it_and_wins(name, probabilities, tmp_path):
    from laya.train import target_from_gold, to_internal

    gold = {"probabilities": probabilities}
    target = target_from_gold(to_internal(name, ASKED[name]), gold)
    found = options(tmp_path, gold={name: gold}, expected={name: "wrong", "code": "1"})
    assert found == {name: target.index(max(target)), "code": 1}


def test_labels_may_be_spelled_as_people_and_spreadsheets_do(tmp_path):
    expected = {"desk": " Delivery", "code": "1.0", "grade": "awful", "spam": "Junk"}
    assert options(tmp_path, expected=expected) == {"desk": 1, "code": 1, "grade": 2, "spam": 1}


def test_blank_and_evenly_split_labels_are_no_labels(tmp_path):
    split = {"desk": {"probabilities": {"billing": 0.5, "other": 0.5}}}
    assert options(tmp_path, gold=split, expected={"grade": 1.5, "upset": None, "code": " "}) == {}
    assert options(tmp_path, gold={}, expected={}) == {}


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        ({"desk": "sales"}, "'sales' is none of the options of 'desk' .'billing', "),
        ({"grade": 3}, "levels 0 to 2"),
        ({"grade": True}, "levels 0 to 2"),
        ({"upset": 0.7}, "0.7 is none of"),
        ({"desk": ["billing"]}, "none of"),
        ({"dsek": "billing"}, "'dsek', which the case does not ask"),
        ("billing", "which of the 6 questions"),
    ],
)
def test_label_that_names_no_option_is_quoted(expected, words, tmp_path):
    with pytest.raises(InputError, match=words):
        options(tmp_path, expected=expected)


def test_csv_holds_one_label_or_a_column_for_each_question(tmp_path):
    cases = read(tmp_path, "a.csv", "text,label,team\nx,no,b\ny,no,\nz,no,a\n", label_column="team")
    assert [case.expected and typed_options(case) for case in cases] == [{"label": 0}, None, {"label": 1}]
    cases = read(tmp_path, "b.csv", "text;Desk;upset;notes\nx;faults;TRUE;n\ny;;no\n", ASKED)
    assert [typed_options(case) for case in cases] == [{"desk": 2, "upset": 1}, {"upset": 0}]
    assert cases[1].origin.endswith("b.csv, line 3")


PAIRS = {
    "a.jsonl": ('{"text": "q", "text_pair": "p", "label": 0}', {}),
    "b.json": ('{"text": "q", "text_pair": "p", "expected": 0}', {}),
    "c.jsonl": ('{"one": "q", "two": "p", "y": 0}', {"text_column": "one", "pair_column": "two", "label_column": "y"}),
    "d.csv": ("Text,Text Pair,label\nq,p,0\n", {}),
    "e.tsv": ("Two\tOne\tlabel\np\tq\t0\n", {"text_column": "one", "pair_column": "two"}),
}


@pytest.mark.parametrize("name", PAIRS)
def test_every_form_gives_the_same_pair(name, tmp_path):
    text, columns = PAIRS[name]
    (case,) = read(tmp_path, name, text, **columns)
    assert (case.state, str(case.expected)) == (["q", "p"], "0")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "text,other\nq,p\n", "no column `second`.*--pair-column"),
        ("b.csv", "text,second\nq,p\nq,\n", "line 3: `second` is empty"),
        ("c.jsonl", '{"text": "q"}', "line 1: `second` is missing"),
    ],
)
def test_named_pair_column_is_required(name, text, words, tmp_path):
    with pytest.raises(InputError, match=words):
        read(tmp_path, name, text, pair_column="second")


def test_agents_label_is_a_tool_or_an_abstention():
    tools = ["search", "get_weather"]
    for label in ("get_weather", {"tool": "get_weather", "arguments": {}}, [{"name": "get_weather"}, "search"]):
        assert first_step_option(label, tools) == {"step 1 tool": 1}
    for label in ("none", "Abstain", {"tool": None}, [], False):
        assert first_step_option(label, tools) == {"step 1 route": 4}
    with pytest.raises(InputError, match="'weather' is none of"):
        first_step_option("weather", tools)


def test_label_is_never_written_out():
    assert "secret" not in Case(name="a", state="b", expected="secret", origin="/secret/a.csv").model_dump_json()


@pytest.mark.parametrize(
    ("columns", "state"),
    [({}, "why"), ({"text_column": "reply"}, "so"), ({"text_column": "prompt", "pair_column": "reply"}, ["why", "so"])],
)
def test_named_keys_win_over_a_rows_prompt_and_expected(columns, state, tmp_path):
    row = json.dumps({"prompt": "why", "reply": "so", "expected": 0, "mine": 2})
    (case,) = read(tmp_path, "a.jsonl", row, label_column="mine", **columns)
    assert (case.state, case.expected) == (state, 2)


def test_a_text_model_reads_a_data_sets_text_and_labels(tmp_path):
    files = {"a.jsonl": '{"text": "good", "state": "CA", "labels": "1"}', "a.csv": "text,state,labels\ngood,CA,1"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
        assert [(c.state, c.expected) for _, c in CasesFile(tmp_path / name).read(text_first=True)] == [("good", "1")]
    (tmp_path / "a.txt").write_text('{"text": "good"}')
    with pytest.raises(InputError, match="looks like JSON Lines"):
        list(CasesFile(tmp_path / "a.txt").read(text_first=True))


@pytest.mark.parametrize("cell", ["0,0,1", "[0, 0, 1]", "[0.0, 0.0, 1.0]", "c", "['c']"])
def test_multi_label_cell(cell):
    meta = SimpleNamespace(labels=["a", "b", "c"], problem="multi_label")
    assert right_options(cell, meta) == {"a": 0, "b": 0, "c": 1}


def test_numbers_are_names_only_where_the_names_are_numbers():
    stars = SimpleNamespace(labels=["1", "2", "3"], problem="single_label")
    assert right_options(1, stars) == {"label": 0}
    with pytest.raises(InputError, match="none of"):
        right_options(0, stars)
