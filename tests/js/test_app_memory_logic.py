"""What `--memories` makes of people's files."""

import json

import pytest

from tabship.bundles.apps.catalogue import App
from tabship.bundles.apps.preparation import prepare
from tabship.core.errors import InputError

FACTS = ["The café opens at 8.", "3.5 tonnes is the bridge's limit."]
PUBLISHED = {
    "format": "laya-memory/1",
    "memories": [
        {"id": f"m{i}", "text": text, "status": status, "createdAt": i}
        for i, (text, status) in enumerate([(FACTS[0], "active"), ("{a} {b}", "deleted"), (FACTS[1], "frozen")])
    ],
}


def prepared(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return prepare(App.named("memory"), [tmp_path / name]).content


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("facts.txt", "\r\n".join([*FACTS, "", " "]), "utf-8-sig"),
        ("facts.md", f"# Notes\n\n- {FACTS[0]}\n---\n2. {FACTS[1]}\n", "utf-8"),
        ("facts.md", "---\ntags: a\n---\nNotes\n===\n- " + "\n-\n- ".join(FACTS).replace(" ", "\n  ", 1), "utf-8"),
        ("facts.json", json.dumps({"facts": [FACTS[0], {"text": FACTS[1], "ttl": 60}]}), "utf-8-sig"),
        ("facts.jsonl", "\n".join(json.dumps({"text": text}) for text in FACTS), "utf-8"),
        ("memory.json", json.dumps(PUBLISHED), "utf-8"),
    ],
    ids=["text", "markdown", "wrapped", "json", "json-lines", "export"],
)
def test_own_facts_replace_the_built_in_ones_and_their_examples(tmp_path, name, text, encoding):
    content = prepared(tmp_path, name, text, encoding)
    assert [fact["text"] for fact in content["facts"]] == FACTS
    assert [event["text"] for event in content["events"]] == FACTS[:1]
    assert content["queries"] == []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"notes": FACTS}, "holds no facts"),
        ({"version": 2, "facts": FACTS}, '"version" is 2'),
        ([{"text": "a", "ttl": "soon"}, 7], r'(?s)Fact 1: "ttl".*Fact 2 must be an object'),
        (["a"] * 5001, "limit is 5000"),
        (["a"] * 1001, "up to 1000 facts"),
        ({"events": ["a"] * 13}, "12 example events"),
        (PUBLISHED | {"format": "laya-memory/2"}, "newer format"),
    ],
    ids=["no-facts", "newer", "faults", "facts", "bundled-facts", "events", "newer-export"],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, value, message):
    with pytest.raises(InputError, match=message):
        prepared(tmp_path, "facts.json", json.dumps(value))
