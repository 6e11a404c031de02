"""The browser library reads and writes JSON as Python does."""

import json
from random import Random

from support import js_inputs
from support.differential import Outcome, run_driver


def parse(texts: list[str]) -> list[Outcome]:
    return run_driver("python-json", [{"text": text} for text in texts])


def evaluate(expressions: list[str]) -> list[Outcome]:
    return run_driver("python-json", [{"expression": expression} for expression in expressions])


def python_spelling(text: str) -> str | None:
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except json.JSONDecodeError:
        return None


def test_values_are_spelled_as_in_python_and_survive_pretty_printing() -> None:
    rng = Random(1)
    values = [js_inputs.json_value(rng) for _ in range(1500)] + [js_inputs.number(rng) for _ in range(3000)]
    texts = [json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1])) for value in values]
    texts += ['{"b": 1, "2": 2, "b": 3}', "[-0, -0.0, 1E2, 1e400, 1e-400, 0.10, 9007199254740993]", '"\\/\\u00E9"']
    for text, outcome in zip(texts, parse(texts), strict=True):
        assert outcome.value["dumps"] == outcome.value["reread"] == python_spelling(text)


def test_damaged_text_is_refused_exactly_when_python_refuses_it() -> None:
    rng = Random(2)
    texts = ["", "01", "1.", ".5", "+1", "-", "-NaN", "nul", "[1,]", '{"a": 1,}', "{1: 2}", "'a'", '"\\x"', "\ufeff1"]
    for _ in range(2000):
        text = json.dumps(js_inputs.json_value(rng, 2), ensure_ascii=False)
        at = rng.randrange(len(text))
        texts.append(text[:at] + rng.choice(["", *'"\\,:[]{}-.e0 \n\x0c']) + text[at + rng.randint(0, 1) :])
    expected = [python_spelling(text) for text in texts]
    assert [outcome.value and outcome.value["dumps"] for outcome in parse(texts)] == expected
    assert 500 < expected.count(None) < 1900


def test_syntax_errors_give_the_line_and_column() -> None:
    places = {
        '{\n  "a": 1\n  "b": 2\n}': "line 3, column 3",
        '["😀", x]': "line 1, column 7",
        '"a\nb"': "line 1, column 3",
    }
    for place, outcome in zip(places.values(), parse(list(places)), strict=True):
        assert outcome.code == "input"
        assert place in outcome.message


def test_nesting_stops_at_100_levels() -> None:
    deepest, too_deep, absurd = parse(["[" * depth + "]" * depth for depth in [100, 101, 100_000]])
    assert deepest.value["dumps"] == "[" * 100 + "]" * 100
    assert "100 levels" in too_deep.message
    assert "100 levels" in absurd.message


def test_javascript_values_are_written_as_json_stringify_would_hand_them_to_python() -> None:
    expected = {
        "[149, float(149), 0.5, -0, 1e21, 1e-7]": "[149, 149.0, 0.5, 0, 1e+21, 1e-07]",
        "[1e16, 10n ** 22n]": f"[{10**16}, {10**22}]",
        "{a: undefined, b() {}, c: [undefined, , Symbol()], d: null}": '{"c": [null, null, null], "d": null}',
        "{at: new Date(0), key: {toJSON: (key) => key}}": '{"at": "1970-01-01T00:00:00.000Z", "key": "key"}',
        "new Map([[2, 0], [true, 0], [null, 0], [float(1), 0]])": '{"2": 0, "true": 0, "null": 0, "1.0": 0}',
        """JSON.parse('{"__proto__": {"a": 1}}')""": '{"__proto__": {"a": 1}}',
        "Object.assign(Object.create(null), {a: new String('b')})": '{"a": "b"}',
        "Array(2).fill({})": "[{}, {}]",
    }
    assert [outcome.value["dumps"] for outcome in evaluate(list(expected))] == list(expected.values())


def test_values_that_json_cannot_express_are_refused() -> None:
    expected = {
        "((a) => (a.self = [a]))({})": "contains itself",
        "Array(101).fill().reduce((inner) => [inner], 0)": "100 levels",
        "{tags: new Set(['a'])}": "Array.from",
        "new Map([[{}, 1]])": "Map key",
    }
    for fragment, outcome in zip(expected.values(), evaluate(list(expected)), strict=True):
        assert outcome.code == "input"
        assert fragment in outcome.message


def test_pretty_keeps_only_short_lists_of_scalars_on_one_line() -> None:
    spread = {"long": ["x" * 40, "y" * 40], "nested": [{"a": {}}]}
    short, long = parse(['{"levels": ["low", 1.0]}', json.dumps(spread)])
    assert short.value["pretty"] == '{\n  "levels": ["low", 1.0]\n}'
    assert long.value["pretty"] == json.dumps(spread, indent=2)
