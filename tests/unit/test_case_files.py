"""Cases files as pandas, pyarrow, openpyxl and spreadsheets save them."""

import gzip
import io
import json
import random
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tabship.core.cases import json_stream, text_stream
from tabship.core.cases.file import CasesFile
from tabship.core.cases.json_stream import JsonStream
from tabship.core.errors import InputError
from tabship.exporter.families.classifier.scores import right_options
from tabship.exporter.families.labels import typed_options

ROWS = [
    ("t-1", "Größe, bitte; 😀", "sales"),
    ("t-2", '"Late" again,\n5" screen', "faults"),
    ("t-3", "tab\there", None),
    ("t-4", "NA", "sales"),
]
FRAME = pd.DataFrame(ROWS, columns=["id", "text", "label"], index=[7, 3, 12, 0]).assign(score=[0.5, None, 1, 2])
INDEXED = FRAME.set_index("id")
UPSET = {"upset": {"type": "noul", "instructions": "The writer is upset"}}


def read(path, **flags):
    return [case for _, case in CasesFile(path, **flags).read()]


def saved(path, content):
    if callable(content):
        content(path)
    elif isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        path.write_text(json.dumps(content))
    return path


def workbook(*sheets, hidden=()):
    def save(path):
        book = openpyxl.Workbook()
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"Part {number}")
            sheet.sheet_state = "hidden" if number in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(path)

    return save


def parquet(rows, **options):
    return lambda path: pq.write_table(pa.Table.from_pylist(rows), path, **options)


SAVED = {
    "default.json": FRAME.to_json,
    "default.jsonl": FRAME.to_json,
    "default.json.gz": FRAME.to_json,
    **{
        f"{orient}-{kind}.json": lambda path, frame=frame, orient=orient: frame.to_json(path, orient=orient, indent=1)
        for orient in ("columns", "index", "split", "table")
        for kind, frame in (("numbered", FRAME), ("named", INDEXED))
    },
    **{f"dict-{orient}.json": FRAME.to_dict(orient) for orient in ("list", "records", "tight")},
    "split-bare.json": lambda path: FRAME.to_json(path, orient="split", index=False),
    "records.jsonl": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "lines.json": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "lines.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "capitals.json": lambda path: FRAME.rename(columns=str.title).to_json(path),
    "wrapped.json": {"version": 2, "examples": FRAME.to_dict("records")},
    "powershell.json": FRAME.to_json(orient="records", force_ascii=False).encode("utf-16"),
    "default.csv": FRAME.to_csv,
    "default.csv.gz": FRAME.to_csv,
    "named.csv": INDEXED.to_csv,
    "joined.csv": FRAME[:2].to_csv().encode("utf-8-sig") + FRAME[2:].to_csv().encode("utf-8-sig"),
    "semicolons.csv": lambda path: FRAME.to_csv(path, sep=";", decimal=",", lineterminator="\r\n"),
    "bars.csv": lambda path: FRAME.to_csv(path, sep="|"),
    "tabs.tsv": lambda path: FRAME.to_csv(path, sep="\t"),
    "excel.txt": lambda path: FRAME.to_csv(path, sep="\t", index=False, lineterminator="\r\n"),
    "unicode.txt": lambda path: FRAME.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "commas.txt": FRAME.to_csv,
    "default.parquet": FRAME.to_parquet,
    "default.parquet.gzip": lambda path: FRAME.to_parquet(path, compression="gzip"),
    "prompts.csv": FRAME.rename(columns={"text": "Prompt"}).to_csv,
    "prompts.txt": FRAME.rename(columns={"text": "prompt"}).to_csv,
    "named.parquet": lambda path: INDEXED.astype({"label": "category"}).to_parquet(path, row_group_size=3),
    "default.xlsx": FRAME.to_excel,
    "moved.XLSX": lambda path: INDEXED.to_excel(path, startrow=3, startcol=2, engine="openpyxl"),
    "sheets.xlsx": workbook(
        [["Notes"]], [["text"], ["old"]], [["May"], [], ["ID", "Text", "Label"], *ROWS, []], hidden=[1]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_gives_the_same_cases_however_it_is_saved(name, tmp_path):
    cases = read(saved(tmp_path / name, SAVED[name]))
    assert [(case.name, case.state, case.expected) for case in cases] == ROWS
    assert all(case.questions["label"]["criteria"] == ["sales", "faults"] for case in cases)


STATES = {
    "series.json": (pd.Series(["a", "b"], name="text").to_json, ["a", "b"]),
    "series-split.json": (lambda path: pd.Series(["a", "b"], name="text").to_json(path, orient="split"), ["a", "b"]),
    "strings.json": (["a", "b"], ["a", "b"]),
    "column.json": ({"text": ["a", "b", "c"]}, ["a", "b", "c"]),
    "asked-columns.json": ({"questions": UPSET, "text": ["a", "b"], "upset": [1, 0]}, ["a", "b"]),
    "states.json": (pd.DataFrame({"state": ["a", "b"]}).to_json, ["a", "b"]),
    "many.json": (lambda path: pd.DataFrame({"text": ["a"] * 1500}).to_json(path, orient="index"), ["a"] * 1500),
    "one-pair.json": ({"text": ["q", "p"], "label": 0}, [["q", "p"]]),
    "one-list.json": ({"state": ["a", "b"], "questions": UPSET}, [["a", "b"]]),
    "one-list.jsonl": ({"state": ["a", "b"]}, [["a", "b"]]),
    "one-object.json": ({"state": {"subject": "a"}, "expected": {"upset": True}}, [{"subject": "a"}]),
    "described.json": ({"text": "About these", "cases": [{"text": "a"}, {"text": "b"}]}, ["a", "b"]),
    "gaps.jsonl": ('{"prompt": null, "text": "a"}\n{"prompt": "b", "text": NaN}', ["a", "b"]),
    "unquoted.tsv": ('text\tlabel\n"Great" he said\ta\n"Fine\tb\n"All"\ta\n', ['"Great" he said', '"Fine', '"All"']),
    "one-column.tsv": ("text\nLate, again\n", ["Late, again"]),
    "one-column.txt": ('text\r\n"Late, again"\r\n', ["Late, again"]),
    "typed.csv": ('label, text\na, "Late, again"\n', ["Late, again"]),
    "letter.csv": ('text,label\n"Hi, Bob\nThanks",a\n"1,000\neuros",a\n', ["Hi, Bob\nThanks", "1,000\neuros"]),
    "hasty.csv": ('id,text\n1,"Hi\nthanks,Bob"\n2,"Hi\nThanks"\n', ["Hi\nthanks,Bob", "Hi\nThanks"]),
    "code.tsv": ('label\ttext\na\t"if x:\n\ty"\n', ["if x:\n\ty"]),
    "prose.txt": ("Call, text, or write\ntext\nOne\ttab\n", ["Call, text, or write", "text", "One\ttab"]),
    "numbers.xlsx": (workbook([["text"], [12.0], [0.5], ["a_x000D_b"]]), ["12", "0.5", "a\rb"]),
    "bytes.parquet": (parquet([{"text": "Größe".encode(), "image": b"\xff"}]), ["Größe"]),
}


@pytest.mark.parametrize("name", STATES)
def test_states(name, tmp_path):
    content, states = STATES[name]
    assert [case.state for case in read(saved(tmp_path / name, content))] == states


REFUSED = {
    "values.json": (lambda path: FRAME.to_json(path, orient="values"), "case 1: a list of values with no column names"),
    "both.json": ({"prompt": "Be brief", "cases": [{"prompt": "a"}]}, "both `prompt`.* list under `cases`"),
    "both.jsonl": ({"prompt": "Be brief", "cases": [{"prompt": "a"}]}, "both `prompt`.* list under `cases`"),
    "keyed.json": ({"prompt": "Be brief", "cases": {"a": {"prompt": "a"}}}, "both `prompt`.* under `cases`"),
    "data.json": ({"prompt": "Be brief", "data": ["a", "b"]}, "both `prompt`.* under `data`"),
    "named-states.json": (pd.DataFrame({"state": ["a", "b"]}, index=["x", "y"]).to_json, "could be one case or 2"),
    "lines.txt": ('{"text": "a"}\n{"text": "b"}\n', r"Name the file \*\.jsonl"),
    "renamed-commas.txt": ("sentence,label\nGood,1\n", "no column `text`.*--text-column"),
    "stray-unlabelled.csv": ('id,text\n1,"Great\n2,fine\n3,only 5"\n4,ok\n', "line 2: a quotation mark .* on line 4"),
    "stray-lone-label.csv": ('text;label\n"Great;a\nonly 5";b\nfine;c\n', "line 2: a quotation mark .* on line 3"),
    "stray-short.tsv": ('text\tlabel\n"Great\ta\nonly 5"\nfine\tc\n', "line 2: a quotation mark .* on line 3"),
    "stray-one-column.tsv": ('text\n"Great\nonly 5"\nfine\n', "line 2: a quotation mark .* on line 3"),
    "tests.json": ({"prompt": "Be brief", "tests": [{"prompt": "a"}]}, "both `prompt`.* list under `tests`"),
    "splits.json": ({"train": [{"text": "a"}], "test": [{"text": "b"}]}, "several lists of cases: `train`, `test`"),
    "pair.json": ({"text": ["a", "b"]}, "could be one case or 2"),
    "uneven.json": ({"text": ["a", "b", "c"], "label": [0, 1]}, "`text` and `label` do not have the same rows"),
    "shuffled.json": ({"text": {"0": "a", "1": "b"}, "label": {"1": 0, "0": 1}}, "in the same order"),
    "appended.json": (FRAME.to_json() + "\n" + FRAME.to_json(), "several tables"),
    "twice.json": ('{"cases": [{"text": "a"}], "cases": []}', "`cases` twice"),
    "renamed.json": (FRAME.rename(columns={"text": "body"}).to_json, "only `id`, `body`.*--text-column"),
    "renamed.parquet": (FRAME.rename(columns={"text": "body"}).to_parquet, "only `id`, `body`.*--text-column"),
    "renamed.xlsx": (FRAME.rename(columns={"text": "body"}).to_excel, "no column `text`.*--text-column"),
    "renamed.txt": ("review\tlabel\nGood\t1\nBad\t0\n", "table with tabs.*--text-column"),
    "empty.csv": ("", "holds no cases"),
    "types.csv": ("type,body\ntext,Hello\nimage,A cat\n", "no column `text`"),
    "cut.json": ('[{"text": "a"},\n {"text": "b', "line 2, column 11: not valid JSON"),
    "digits.json": (f'[{{"text": {"1" * 5000}}}]', "too many digits"),
    "half.json": ('[{"text": "\\ud83d\\u0041"}]', "case 1: holds half of a surrogate pair"),
    "gap.parquet": (parquet([{"text": "a"}, {"text": None}]), "row 2: `text` is empty"),
    "stray.tsv": ('text\tlabel\nok\ta\n"Great\ta\nfine\tb\nonly 5"\tb\n', "line 3: a quotation mark .* on line 5"),
    "stray-last.tsv": ('label\ttext\na\t"Great\nb\tonly 5"\n', "line 2: a quotation mark .* on line 3"),
    "stray.csv": ('text,label\n"Great,a\nonly 5",b\nfine,a\n', "line 2: a quotation mark .* on line 3"),
    "edited.tsv": ('text\tlabel\n"say ""hi"""\ta\n"Great\tb\nfine\tb\n', "line 3: not valid CSV"),
    "markdown.csv": ("| text | label |\n|---|---|\n| a | b |\n", "Markdown table"),
    "list.txt": ('[\n  "a",\n  "b"\n]', r"Name the file \*\.json\."),
    "western.csv": ("text\nGröße\n".encode("cp1252"), "not UTF-8.*CSV UTF-8"),
    "two.xlsx": (workbook([["text"], ["a"]], [["text"], ["b"]]), "several sheets: `Part 0`, `Part 1`"),
    "formula.xlsx": (workbook([["text", "label"], ["=A1&B1", "a"]]), "row 2: `text` .* formula"),
    "error.xlsx": (workbook([["text", "label"], ["#NAME?", "a"]]), "row 2: `text` .* an error"),
    "text.xlsx": ("text\na\n", "cannot be read as a workbook"),
    "text.parquet": ("text\na\n", "cannot be read as Parquet"),
    "cut.csv.gz": (gzip.compress(b"text\na\n" * 99)[:-9], "cannot be unpacked"),
    "plain.csv.gz": ("text\na\n", "cannot be unpacked"),
    "default.feather": (FRAME.to_feather, r"Save it as \.parquet"),
    "default.csv.zip": (FRAME.to_csv, "Unpack it"),
    "default.html": (FRAME.to_html, r"Save its cases as \.jsonl"),
    "long.txt.gz": (gzip.compress(b"a" * 2**21), "line 1: over the limit"),
    "long.parquet": (parquet([{"text": "a" * 2**21}]), "row 1: over the limit"),
    "long.json": (lambda path: path.write_text(json.dumps(["a" * 9 * 2**20])), "column 2: this value is over the"),
    "options.parquet": (
        parquet([{"state": "a", "questions": {"q": {"criteria": {name: "x"}}}} for name in "ab"]),
        "row 1: Parquet cannot tell an option",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_that_cannot_be_read_for_certain_is_refused_with_the_cause(name, tmp_path):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause) as refusal:
        read(saved(tmp_path / name, content))
    assert str(refusal.value).startswith(str(tmp_path / name))


@pytest.mark.parametrize("name", ["a.json", "a.json.gz", "a.csv.gz", "a.xlsx", "a.parquet", "repeated.parquet"])
def test_the_size_limit_holds_for_what_a_file_unpacks_to(name, tmp_path, monkeypatch):
    frame = pd.DataFrame({"text": ["a" * 1000 + ("" if "repeated" in name else str(n)) for n in range(200)]})
    path = tmp_path / name
    getattr(frame, "to_" + name.split(".")[1].replace("xlsx", "excel"))(path)
    assert len(read(path)) == 200
    assert name == "a.json" or path.stat().st_size < 100_000
    monkeypatch.setattr(text_stream, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(InputError, match="once unpacked"):
        read(path)


def test_a_workbook_that_records_too_small_a_size_is_read_whole(tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as copy:
        assert b'"A1:D5"' in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b'"A1:D5"', b'"A1:D2"'))
    assert [case.origin for case in read(tmp_path / "b.xlsx")] == [f"{tmp_path}/b.xlsx, row {n}" for n in range(2, 6)]


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet", "xlsx"])
def test_numbers_name_rows_and_columns_label_questions(suffix, tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "Upset": [True, False]}, index=pd.RangeIndex(5, 7, name="id"))
    path = tmp_path / f"a.{suffix}"
    getattr(frame.reset_index() if suffix == "json" else frame, "to_" + suffix.replace("xlsx", "excel"))(path)
    cases = read(path, questions_path=saved(tmp_path / "questions.json", UPSET))
    assert [(case.name, typed_options(case)) for case in cases] == [("5", {"upset": 1}), ("6", {"upset": 0})]


def test_a_row_with_no_id_is_named_by_its_place(tmp_path):
    for name, content in {"a.csv": "id,text\n,a\n", "a.jsonl": '\n{"id": null, "text": "a"}'}.items():
        assert [case.name for case in read(saved(tmp_path / name, content))] == [f"{name} line 2"]


def test_parquet_gives_nested_rows_as_they_were_before_it_made_them_alike(tmp_path):
    turn = {"role": "user", "content": "Hi"}
    calls = [{"role": "assistant", "tool_calls": [{"name": "f", "arguments": {key: 1}}]} for key in "ab"]
    rows = [{"messages": [turn, *calls], "tools": [{"name": "f"}]}, {"messages": [turn]}]
    assert [case.state for case in read(saved(tmp_path / "a.parquet", parquet(rows)))] == rows
    gold = {"upset": {"probabilities": {"true": 0.9, "false": 0.1}}}
    as_text = [{"state": "a", "questions": json.dumps(UPSET), "gold": json.dumps(gold)}]
    (case,) = read(saved(tmp_path / "b.parquet", parquet(as_text)))
    assert (case.questions, case.expected) == (UPSET, {"upset": "true"})


def test_conversations_in_a_csv_as_pandas_prints_them(tmp_path):
    turns = [{"role": "user", "content": 'It\'s "late"'}, {"role": "assistant", "content": None}]
    path = saved(tmp_path / "a.csv", pd.DataFrame({"messages": [turns]}).to_csv)
    assert [case.state for _, case in CasesFile(path).read(for_chat=True)] == [{"messages": turns}]
    saved(path, pa.table({"messages": [turns]}).to_pandas().to_csv)
    with pytest.raises(InputError, match="`messages` is a list that cannot be read back"):
        list(CasesFile(path).read(for_chat=True))


def test_tools_beside_the_cases_reach_every_conversation(tmp_path):
    turns, tools = [{"role": "user", "content": "Hi"}], [{"name": "f"}]
    (case,) = read(saved(tmp_path / "a.json", {"tools": tools, "cases": [{"messages": turns}]}))
    assert case.state == {"messages": turns, "tools": tools}


def test_a_data_sets_label_counts_by_its_name_and_otherwise_by_its_number(tmp_path):
    def labels(values, feature):
        metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
        pq.write_table(pa.table({"text": ["a"] * len(values), "label": values}, metadata=metadata), tmp_path / "a.pq")
        return [case.expected for case in read(tmp_path / "a.pq")]

    feature = {"names": ["neg", "pos"], "_type": "ClassLabel"}
    negative, unlabelled = labels([0, -1], feature)
    assert unlabelled is None
    for names, option in ((["POS", "NEG"], 1), (["LABEL_0", "LABEL_1"], 0)):
        assert right_options(negative, SimpleNamespace(labels=names, problem="single_label")) == {"label": option}
    (both,) = labels([[0, 1]], {"feature": feature, "_type": "List"})
    assert right_options(both, SimpleNamespace(labels=["neg", "pos"], problem="multi_label")) == {"neg": 1, "pos": 1}


@pytest.mark.parametrize("labels", [[1, 0, 1], [1.0, 0.0, 1.0], ["a b", "c"]])
def test_an_array_of_labels_in_a_cell(labels, tmp_path):
    pa.table({"text": ["x"], "labels": [labels]}).to_pandas().to_csv(tmp_path / "a.csv")
    (case,) = read(tmp_path / "a.csv")
    meta = SimpleNamespace(labels=["a b", "b", "c"], problem="multi_label")
    assert right_options(case.expected, meta) == {"a b": 1, "b": 0, "c": 1}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("semicolons.csv", "a table with semicolons: 4 cases (1 on several lines)"),
        ("default.json", "JSON: 4 cases"),
        ("default.xlsx", "a workbook: 4 cases"),
    ],
)
def test_the_reading_gives_counts_and_column_names_only(name, words, tmp_path):
    path = saved(tmp_path / name, SAVED[name])
    reading = CasesFile(path).reading(lambda file: (case for _, case in file.read()))
    columns = "input from `text`, names from `id`, 3 labelled by `label`; not used: `score`"
    assert reading.sentence == f"Read {path} as {words}, {columns}."


@pytest.mark.parametrize("chunk_chars", [1, 7, 50])
def test_streamed_json_is_what_python_reads_wherever_it_is_cut(chunk_chars, monkeypatch):
    def outcome(parse, text):
        try:
            return json.dumps(parse(text))
        except json.JSONDecodeError as error:
            return f"x, line {error.lineno}"
        except InputError as error:
            return str(error).partition(", column")[0]

    def streamed(text):
        stream = JsonStream(io.StringIO(text), "x")
        values = [value for _, value in stream.items()]
        stream.require_end()
        return values

    monkeypatch.setattr(json_stream, "_CHUNK_CHARS", chunk_chars)
    rng = random.Random(chunk_chars)
    values = [10**40, -1.5e-300, float("-inf"), float("nan"), None, '😀"\\' * 9, "\ud83d", {"a": [True, {}]}, []]
    for _ in range(300):
        text = json.dumps(rng.choices(values, k=8), indent=rng.choice([None, 1]))
        at = rng.randrange(1, len(text))
        for given in (text, text[:at], text[:at] + text[at + 1 :]):
            assert outcome(streamed, given) == outcome(json.loads, given), given


COUNT_UNDER_A_CAP = """
import pathlib, resource, sys
from tabship.core.cases.file import CasesFile
in_use = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 16 * 2**20,) * 2)
print(*(sum(1 for _ in CasesFile(pathlib.Path(name)).read(ask_labels=False)) for name in sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_a_json_file_larger_than_the_free_memory_is_read(tmp_path):
    frame = pd.DataFrame({"text": ["word " * 2000] * 3000, "label": "a"})
    paths = [tmp_path / f"{orient}.json" for orient in ("records", "columns", "index", "split", "table")]
    for path in paths:
        frame.to_json(path, orient=path.stem)
    run = subprocess.run([sys.executable, "-c", COUNT_UNDER_A_CAP, *paths], capture_output=True, text=True, check=False)
    assert run.stdout.split() == ["3000"] * len(paths), run.stderr
