"""A chat template gives the same tokens in the page as in transformers' Jinja."""

import json
from random import Random

import pytest

from support import js_inputs
from support.differential import run_driver
from tabship.core.errors import InputError
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.model import ChatModel
from tiny_chat import END, START, TEMPLATE, TOOL_TEMPLATE

# Between them, the constructs that published Llama and Qwen templates use.
TEMPLATES = [
    TEMPLATE,
    TOOL_TEMPLATE,
    """{%- if messages[0]['role'] == 'system' %}
    {%- set opening = messages[0]['content'] | trim %}
    {%- set messages = messages[1:] %}
{%- else %}
    {%- set opening = "You are \\"helpful\\"." %}
{%- endif %}
{%- if not tools is defined %}{% set tools = none %}{% endif %}
{{- pad_token + opening + "\\n\\n" }}
{%- if tools is not none %}TOOLS{% endif %}
{% for message in messages %}
    {% if message.role == "tool" %}
  result {{ loop.index0 }}: {{ message.content | tojson }}
    {% elif not (message.tool_calls or 'calls' in message) %}
  {{ message.role | upper }}: {{ message.content.strip() }}{{ eos_token if not loop.last }}
    {% endif %}
{% endfor %}
{% if add_generation_prompt %}
ASSISTANT:
{% endif %}
""",
    """{% set state = namespace(users=0) %}{% for message in messages %}{# A comment. #}
{% if message.role == "system" and not loop.first %}{{ raise_exception("A system message must come first") }}{% endif %}
{% if message.role == "user" %}{% set state.users = state.users + 1 %}{% endif %}
{% generation %}[{{ state.users }}] {{ message.content.split("\\n")[-1] ~ "." }}{% endgeneration %}{% endfor %}""",
]

# Each is tried on every pair of `VALUES`, as `a` and `b`.
EXPRESSIONS = """
a ; a ~ b ; a + b ; a - b ; a == b ; a != b ; a in b ; a < b ; a or b ; a and b ; not a ; a[b] ; [a, (b, a)] ; {'k': a}
a | string ; a | trim ; a | length ; a | list ; a | first ; a | last ; a | upper ; a | title ; a | capitalize ; a | int
a | tojson ; a | tojson(indent=2, sort_keys=true) ; a | tojson(ensure_ascii=true, separators=(',', ':'))
a | default(b) ; a | default('-', true) ; a | join(', ') ; a | items | list ; a | dictsort
a | reject('equalto', b) | list
a | map('string') | unique | sort(reverse=true) ; a | selectattr('type', 'undefined') | map(attribute='x') | list
a is iterable ; a is mapping ; a is sequence ; a is string ; a is number ; a is integer ; a is none ; a is defined
a.type ; a.type.name ; a['items'] is callable ; a.items() | list ; a.get('type') ; a[1:] ; a[::-1] ; a[-1]
a.strip('\\n') ; a.lstrip() ; a.split() ; a.split(' ', 1) ; a.rsplit(' ', 1) ; a.replace(' ', '$&', 1) ; a.title()
a.startswith((' ', '1')) ; a.find('s') ; a | string | indent(2) ; a | replace('1', 2)
"""
VALUES = [
    *(None, True, 0, 1, 2.0, -1e-7, "", "1", '\n\x1c it\'s "é" 🙂s\ufeff\n\n'),
    *([], [1, "a", None], [{"type": "t"}, {"x": 1.0}], {}, {"2": 1.0, "1": [], "type": "t", "items": {"a": False}}),
]
STATEMENTS = [
    "{% set x = 0 %}{% for v in a %}{{ x }}{% set x = v %}{% else %}none{% endfor %}{{ x }}",
    "{% for v in a if v %}{{ loop.index }}{% if loop.first %}{% continue %}{% endif %}"
    "{{ loop.previtem }}{% break %}{% endfor %}",
    "{% macro m(v, w=2) %}{{ v }}{{ w }}{{ caller() if caller }}{% endmacro %}"
    "{{ m(a) }}{% call m(w=a, v=1) %}!{% endcall %}",
    "{% set t %} {{ a }} {% endset %}{% filter upper %}{{ t | trim }}{% endfilter %}"
    "{{ range(1, 7, 2) | list }}{{ 7 / 2 }}",
    "\n  {% if a %}\r\n{{ strftime_now('%a %A %-d %e %b %B %y %Y %j %H %I:%M:%S %p %F %%Y') }}\r\n{% endif %}\n",
]


@pytest.fixture(scope="module")
def model(chat_export):
    return ChatModel(chat_export)


def assert_same_prompts(model, folder, cases):
    """Return the page's refusals. Python must refuse the same cases."""

    def in_python(template, state):
        model.meta.chat_template = template
        try:
            return model.prompter.encode(Conversation.of(state).prompt)
        except InputError:
            return None

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    sent = [(template, json.dumps(state)) for template, state in cases]
    found = run_driver("chat-prompt", sent, meta=model.meta.model_dump(), tokenizer=tokenizer)
    differences = [
        (*case, expected and model.prompter.decode(expected), page.message or model.prompter.decode(page.value))
        for case, page in zip(cases, found, strict=True)
        if page.value != (expected := in_python(*case))
    ]
    assert differences == []
    return [page.message for page in found if page.code]


def random_conversation(rng):
    def text():
        pieces = [js_inputs.prose(rng, 4), START, END, "<|im_", "\n", " ", "{{ x }}", '"é\\', "🙂"]
        return "".join(rng.choices(pieces, k=rng.randint(0, 5)))

    def message():
        role = rng.choice(["system", "user", "user", "assistant", "tool"])
        content = rng.choice([text(), text(), text(), [{"type": "text", "text": text()}]])
        if role == "assistant" and rng.random() < 0.6:
            call = {"type": "function", "function": {"name": "f", "arguments": {text(): rng.choice(VALUES)}}}
            return {"role": role, "content": rng.choice([None, ""]), "tool_calls": [call], "reasoning": text()}
        return {"role": role, "content": content, "tool_calls": None}

    properties = {"items": {"type": "number", "description": text(), "default": rng.choice(VALUES)}}
    parameters = {"type": "object", "properties": properties, "required": ["items"]}
    tool = {"type": "function", "function": {"name": "f", "description": text(), "parameters": parameters}}
    return {
        "messages": [message() for _ in range(rng.randint(1, 4))],
        "tools": rng.choice([None, [tool]]),
        "documents": rng.choice([None, [{"title": text(), "text": text()}]]),
    }


def test_templates_give_the_tokens_that_they_give_in_python(model, chat_export):
    rng = Random(0)
    cases = [(template, random_conversation(rng)) for template in TEMPLATES for _ in range(100)]
    refusals = assert_same_prompts(model, chat_export, cases)
    assert 0 < sum("must come first" in message for message in refusals) <= len(refusals) < len(cases) / 2


def test_values_behave_as_pythons_do(model, chat_export):
    def given(name):
        return [{}, *({name: value} for value in VALUES)]

    expressions = [part.strip() for line in EXPRESSIONS.strip().splitlines() for part in line.split(" ; ")]
    cases = [
        (template, {"messages": "Hi", "chat_template_kwargs": first | second})
        for template in [*(f"{{{{ {expression} }}}}" for expression in expressions), *STATEMENTS]
        for first in given("a")
        for second in (given("b") if any(mark in template for mark in (" b ", "b]", "b)", "(b")) else [{}])
    ]
    assert len(assert_same_prompts(model, chat_export, cases)) < len(cases) / 2


def test_what_a_page_lacks_is_refused_by_name(model, chat_export):
    tokenizer = json.loads((chat_export / "tokenizer.json").read_text())
    cases = [
        (template, '"Hi"') for template in ("{{ 'a' | wordwrap }}", "{{ 'a'.zfill(2) }}", "{{ strftime_now('%U') }}")
    ]
    found = run_driver("chat-prompt", cases, meta=model.meta.model_dump(), tokenizer=tokenizer)
    assert [name in page.message for name, page in zip(("wordwrap", "zfill", "%U"), found, strict=True)] == [True] * 3
