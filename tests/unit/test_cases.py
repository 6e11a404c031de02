import json

import pytest

import tabship
from support.differential import rounding_slips
from support.files import QUESTIONS, assert_refused
from tabship.core.cases.file import CasesFile
from tabship.core.progress import Progress
from tabship.exporter.calibration.sample import Sample
from tabship.exporter.families.registry import family_named

UPSET = {"upset": QUESTIONS["upset"]}
ROW = json.dumps({"state": "Größe, bitte", "questions": UPSET, "expected": {"upset": True}}, ensure_ascii=False)
SECOND_ROW = json.dumps({"state": "two", "questions": UPSET, "gold": {}})
SAME_TWO_CASES = {
    "a.jsonl": f"{ROW}\n{SECOND_ROW}\n",
    "bom-crlf-comment.jsonl": f"\ufeff# made by hand\r\n{ROW}\r\n\r\n{SECOND_ROW}",
    "lines.json": f"{ROW}\n{SECOND_ROW}\n",
    "list.JSON": f"[{ROW}, {SECOND_ROW}]",
    "shared.json": json.dumps({"questions": UPSET, "cases": [{"state": "Größe, bitte"}, {"state": "two"}]}),
    "plain.txt": "Größe, bitte\n\ntwo\n",
    "old-mac.txt": "Größe, bitte\rtwo\r",
    "plain.csv": 'text,label\n"Größe, bitte",a\ntwo,b\n',
    "excel.csv": "\ufeffTickets of May;\r\n;\r\nLabel; TEXT \r\na;Größe, bitte\r\n;\r\nb;two\r\n",
    "tabs.tsv": "text\tlabel\nGröße, bitte\ta\ntwo\n",
    "pasted.csv": '```csv\ntext\n"Größe, bitte"\ntwo\n```\n',
}


def write(folder, name, text):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize("name", SAME_TWO_CASES)
def test_every_form_gives_the_same_cases(name, tmp_path):
    questions = write(tmp_path, "questions.json", "\ufeff" + json.dumps(UPSET))
    cases = [case for _, case in CasesFile(write(tmp_path, name, SAME_TWO_CASES[name]), questions).read()]
    assert [(case.state, case.questions) for case in cases] == [("Größe, bitte", UPSET), ("two", UPSET)]


def test_csv_asks_what_laya_train_asks(tmp_path):
    from laya.train import rows_from_csv

    path = write(tmp_path, "tickets.csv", 'body,desk\n"two\nlines",sales\nhello, support \nagain,sales\n')
    cases = [case for _, case in CasesFile(path, text_column="body", label_column="desk").read()]
    expected = rows_from_csv(str(path), "body", "desk")
    assert [(case.state, case.questions) for case in cases] == [(row["state"], row["questions"]) for row in expected]


def many_options(count):
    return json.dumps({"state": "x", "questions": {"q": {**QUESTIONS["only"], "criteria": list(range(count))}}})


MALFORMED = {
    "syntax.jsonl": (f"{ROW}\n{{'state': 1}}\n", "line 2, column 2"),
    "stateless.jsonl": (f'{ROW}\n{{"body": "x"}}\n', "line 2: a case needs a state"),
    "type.jsonl": (ROW.replace('"noul"', '"maybe"'), "line 1: the question 'upset' has the type 'maybe'"),
    "questions.jsonl": ('{"state": "x", "questions": ["a"]}', "`questions` must be an object"),
    "crowded.jsonl": (many_options(300), "has 300 options"),
    "surrogate.jsonl": (ROW.replace("bitte", "\\ud83d"), "surrogate"),
    "deep.jsonl": ('{"state": ' + "[" * 100 + "]" * 100 + "}", "nested more than 64"),
    "deeper.json": ("[" * 100_000, "nested more than 64"),
    "long.txt": ("a" * 2**21, "line 1: over the limit"),
    "latin1.txt": ("Größe".encode("latin-1"), "not UTF-8"),
    "utf16.csv": ("text,label\n".encode("utf-16-le"), "NUL bytes"),
    "empty.jsonl": ("\n", "holds no cases"),
    "caseless.json": ('{"rows": []}', "no list of cases"),
    "bare.txt": ("hello\n", "--questions"),
    "misnamed.txt": (ROW, "*.jsonl"),
    "column.csv": ("body,label\nx,a\n", "--text-column"),
    "unquoted.csv": ("text,label\nx,a\nx, y,b\n", "line 3: 3 cells under 2 headings"),
    "unclosed.csv": ('text,label\nx,a\n"y,b\n', "not valid CSV"),
}


@pytest.mark.parametrize("name", MALFORMED)
def test_malformed_cases_are_refused_before_any_answer(name, cli, export, tmp_path):
    content, cause = MALFORMED[name]
    run = cli("predict", export, "--cases", write(tmp_path, name, content))
    assert_refused(run, name, cause)
    assert run.stdout == ""


def test_predict_prints_layas_result_from_an_export_and_from_a_site(cli, export_copy, site, few_cases):
    tabship.parity(export_copy, cases=few_cases)
    stored = (export_copy / "gate" / "private.jsonl").read_text().splitlines()[1:]
    expected = [json.loads(line)["outcome"]["result"] for line in stored]
    for folder in (export_copy, site):
        run = cli("predict", folder, "--cases", few_cases, "--precision", "fp16")
        for line, wanted in zip(run.stdout.splitlines(), expected, strict=True):
            assert sum(rounding_slips(json.loads(line), wanted)) <= 2


def test_commands_say_how_they_read_a_file_even_when_its_answers_are_stored(cli, export_copy, tmp_path):
    path = write(tmp_path, "c.csv", "id;text;label;note\nn-1;Late again;a;x\nn-2;Thanks;b;y\n")
    sentence = (
        f"Read {path} as a table with semicolons: 2 cases, input from `text`, names from `id`, "
        "2 labelled by `label`; not used: `note`."
    )
    notes = []
    progress = Progress()
    progress.note = notes.append
    for _ in range(2):
        tabship.parity(export_copy, cases=path, progress=progress)
    Sample(CasesFile(path)).draw(family_named("decision").open_model(export_copy), progress)
    assert notes.count(sentence) == 3
    run = cli("predict", export_copy, "--cases", path)
    assert sentence in run.stderr
    assert len([*map(json.loads, run.stdout.splitlines())]) == 2


@pytest.mark.parametrize("key", ["messages", "prompt"])
def test_a_conversation_keeps_what_its_template_reads(tmp_path, key):
    turns = [{"role": "user", "content": "Hi"}]
    extras = {"tools": [{"name": "f"}], "documents": [{"text": "d"}], "chat_template_kwargs": {"a": 1}, "max_tokens": 4}
    rows = [{key: turns, **extras, "source": "x"}, {key: turns, "tools": None}]
    path = write(tmp_path, "chat.jsonl", "\n".join(map(json.dumps, rows)))
    bare = {"messages": turns} if key == "messages" else turns
    assert [case.state for _, case in CasesFile(path).read(for_chat=True)] == [{"messages": turns, **extras}, bare]
