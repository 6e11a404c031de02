"""Chat models against transformers' own pipeline and `generate`, on folders that it saved."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import processors

import tabship
from support.differential import run_driver
from support.files import editing_json, editing_weights, reseal
from tabship.core.errors import InputError
from tabship.exporter.families.chat.checkpoint import ChatCheckpoint
from tabship.exporter.families.chat.generation_rules import Rules
from tabship.exporter.families.chat.model import ChatModel
from tiny_chat import END, START, TEMPLATE, TOOL_TEMPLATE, write_chat

ASK = {"role": "user", "content": "Where is my parcel? It was sent on Monday, and it is late."}
TOOL = {"type": "function", "function": {"name": "track", "parameters": {"properties": {"days": {"default": 1.0}}}}}
CALL = {"type": "function", "function": {"name": "track", "arguments": {"to": "Tromsø", "2": True, "1": None}}}
LENGTH = 16


@dataclass
class Shipped:
    """A checkpoint in its owner's pipeline, and its export."""

    checkpoint: Path

    def __post_init__(self):
        self.export = self.checkpoint.with_name(f"{self.checkpoint.name}-export")
        tabship.export(self.checkpoint, self.export, precision="fp32")
        self.meta = json.loads((self.export / "meta.json").read_text())
        self.pipeline = transformers.pipeline("text-generation", str(self.checkpoint), device="cpu")
        self.tokenizer = self.pipeline.tokenizer

    def cases(self, *rows):
        path = self.checkpoint.with_name("cases.jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def predict(self, *rows):
        return list(tabship.predict(self.export, self.cases(*rows)))

    def prompt(self, messages, **options):
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False, **options)

    def generate(self, prompt, **options):
        ids = torch.tensor([prompt])
        options = {"do_sample": False, "return_dict_in_generate": True, "output_logits": True, **options}
        return self.pipeline.model.generate(
            ids, attention_mask=torch.ones_like(ids), tokenizer=self.tokenizer, **options
        )

    def reply(self, prompt, **options):
        """Its text, with the lengths of the prompt and of itself."""
        written = self.generate(prompt, **options).sequences[0, len(prompt) :].tolist()
        ended = written[-1] in self.meta["stop_ids"]
        return (
            self.tokenizer.decode(written[:-1] if ended else written, skip_special_tokens=True),
            len(prompt),
            len(written),
        )

    def page_case(self, prompt, generated, **options):
        logits = [row[0].tolist() for row in generated.logits]
        return {"meta": self.meta, "ids": prompt, "logits": logits, "options": options}

    def in_page(self, *cases):
        tokenizer = json.loads((self.export / "tokenizer.json").read_text())
        return [outcome.value for outcome in run_driver("chat-reply", cases, tokenizer=tokenizer)]


def summary(result):
    return result["text"], result["usage"]["input_tokens"], result["usage"]["output_tokens"]


@pytest.fixture(autouse=True)
def one_prompt(monkeypatch):
    monkeypatch.setattr(ChatModel, "builtin_cases", lambda self: self.example_cases()[:1])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A Llama whose head is its own."""
    folder = tmp_path_factory.mktemp("owner") / "model"
    return Shipped(write_chat(folder, tie_word_embeddings=False, num_hidden_layers=2))


@pytest.fixture
def folder(plain, tmp_path):
    return shutil.copytree(plain.checkpoint, tmp_path / "model")


@pytest.fixture(scope="module")
def usual(plain):
    """The prompt's tokens, and those that follow when no setting has a say."""
    prompt = plain.prompt([ASK])
    return prompt, plain.generate(prompt, max_new_tokens=LENGTH).sequences[0, len(prompt) :].tolist()


@pytest.fixture(scope="module")
def usual_summary(plain, usual):
    return plain.reply(usual[0], max_new_tokens=LENGTH)


def with_settings(folder, **settings):
    config = transformers.GenerationConfig.from_pretrained(folder)
    config.update(**settings)
    config.save_pretrained(folder)
    return folder


# Each is made from the usual prompt and reply, so that it changes that reply.
SETTINGS = {
    "repetition_penalty": lambda prompt, reply, _: {"repetition_penalty": 0.4},
    "encoder_repetition_penalty": lambda prompt, reply, _: {"encoder_repetition_penalty": 2.5},
    "no_repeat_ngram_size": lambda prompt, reply, _: {
        "no_repeat_ngram_size": 2,
        "sequence_bias": [[[prompt[3]], 30.0]],
    },
    "encoder_no_repeat_ngram_size": lambda prompt, reply, _: {
        "encoder_no_repeat_ngram_size": 2,
        "sequence_bias": [[[prompt[4]], 30.0], [prompt[4:6], 60.0]],
    },
    "bad_words_ids": lambda prompt, reply, _: {"bad_words_ids": [reply[2:4], [reply[8]]]},
    "suppress_tokens": lambda prompt, reply, _: {"suppress_tokens": [reply[2]]},
    "begin_suppress_tokens": lambda prompt, reply, _: {"begin_suppress_tokens": reply[:4]},
    "eos_token_id": lambda prompt, reply, _: {"eos_token_id": [reply[5], reply[3]], "bad_words_ids": [[reply[3]], [0]]},
    "min_new_tokens": lambda prompt, reply, _: {"eos_token_id": reply[3], "min_new_tokens": 4},
    "min_length": lambda prompt, reply, _: {"eos_token_id": reply[3], "min_length": len(prompt) + 4},
    "forced_eos_token_id": lambda prompt, reply, _: {"forced_eos_token_id": 2},
    "exponential_decay": lambda prompt, reply, _: {"exponential_decay_length_penalty": (2, 3.0)},
    "special_tokens": lambda prompt, reply, _: {"sequence_bias": [[[reply[1], prompt[0]], 50.0]]},
    "stop_strings": lambda prompt, reply, decode: {"stop_strings": ["never", decode(reply[3:5])[:-1]]},
    "max_new_tokens": lambda prompt, reply, _: {"max_new_tokens": 5, "max_length": 500},
    "max_length": lambda prompt, reply, _: {"max_new_tokens": None, "max_length": len(prompt) + 3},
}


@pytest.mark.parametrize("name", SETTINGS)
@pytest.mark.transformers4
def test_a_generation_setting_gives_the_reply_of_generate_in_python_and_in_the_page(
    name, plain, usual, usual_summary, folder
):
    prompt, reply = usual
    settings = SETTINGS[name](prompt, reply, plain.tokenizer.decode)
    model = Shipped(with_settings(folder, **{"max_new_tokens": LENGTH, **settings}))
    expected = model.reply(prompt)
    assert expected != usual_summary
    (found,) = model.predict({"messages": [ASK]})
    assert summary(found) == expected
    assert (found["stop"] == "stop") == (name == "stop_strings")
    (page,) = model.in_page(model.page_case(prompt, model.generate(prompt)))
    assert page["generated"] == page["traced"] == found
    assert tabship.parity(model.export, cases=model.cases({"messages": [ASK]})).passed


@pytest.mark.transformers4
def test_the_page_samples_with_the_odds_that_generate_does(plain, usual):
    prompt, _ = usual
    many = [
        {},
        {"temperature": 0.7, "top_k": 20, "top_p": 0.8, "repetition_penalty": 1.1},
        {"top_k": 0, "min_p": 0.2},
        {"top_k": 300, "typical_p": 0.4},
        {"top_k": 0, "epsilon_cutoff": 0.003},
        {"top_k": 0, "eta_cutoff": 0.01, "temperature": 0.5},
        *([{"top_h": 0.4, "top_k": 30}] if hasattr(transformers, "TopHLogitsWarper") else []),
    ]
    cases, expected = [], []
    for settings in many:
        generated = plain.generate(prompt, max_new_tokens=1, do_sample=True, output_scores=True, **settings)
        meta = plain.meta | {"generation": plain.meta["generation"] | {"do_sample": True, **settings}}
        cases.append(plain.page_case(prompt, generated, maxTokens=1) | {"meta": meta})
        expected.append({token: p for token, p in enumerate(generated.scores[0][0].softmax(0).tolist()) if p})
    for page, odds in zip(plain.in_page(*cases), expected, strict=True):
        assert 1 < len(odds) < 400
        assert dict(page["odds"]) == pytest.approx(odds, abs=1e-5)


@pytest.mark.transformers4
def test_a_model_that_samples_is_gated_on_its_likeliest_reply_as_the_pipeline_writes_it(folder):
    model = Shipped(with_settings(folder, do_sample=True, temperature=0.7, top_k=20, repetition_penalty=0.5))
    options = {"do_sample": False, "max_new_tokens": LENGTH, "skip_special_tokens": False}
    (piped,) = model.pipeline([ASK], clean_up_tokenization_spaces=False, **options)
    (found,) = model.predict({"messages": [ASK], "max_tokens": LENGTH})
    assert found["text"] == piped["generated_text"][-1]["content"]
    assert [model.meta["generation"][key] for key in ("do_sample", "temperature", "top_k")] == [True, 0.7, 20]


def test_a_setting_that_tabship_overlooks_fails_the_gate(usual, folder, monkeypatch):
    model = Shipped(with_settings(folder, suppress_tokens=usual[1][:1]))
    monkeypatch.setattr(Rules, "scores", lambda self, logits, ids: logits)
    assert not tabship.parity(model.export, cases=model.cases({"messages": [ASK]})).passed


@pytest.mark.transformers4
def test_without_a_generation_config_the_settings_in_the_models_config_count(usual, usual_summary, folder):
    (folder / "generation_config.json").unlink()
    with editing_json(folder / "config.json") as config:
        config["repetition_penalty"] = 0.4
    model = Shipped(folder)
    (found,) = model.predict({"messages": [ASK], "max_tokens": LENGTH})
    assert summary(found) == model.reply(usual[0], max_new_tokens=LENGTH) != usual_summary
    assert tabship.parity(model.export).passed


@pytest.mark.transformers4
def test_an_end_that_the_generation_config_does_not_name_ends_no_reply(usual, folder):
    prompt, reply = usual
    with editing_json(folder / "config.json") as config:
        config["eos_token_id"] = reply[1]
    model = Shipped(with_settings(folder, eos_token_id=0, sequence_bias=[[[reply[2], 2], 99.0]]))
    (found,) = model.predict({"messages": [ASK], "max_tokens": 6})
    assert summary(found) == model.reply(prompt, max_new_tokens=6)
    written = model.generate(prompt, max_new_tokens=6).sequences[0, len(prompt) :]
    assert (END in model.tokenizer.decode(written), found["stop"]) == (True, "length")


@pytest.mark.parametrize(
    ("file", "changes", "words"),
    [
        ("generation_config.json", {"num_beams": 4}, "`num_beams` asks for a beam search"),
        ("generation_config.json", {"penalty_alpha": 0.6}, "`penalty_alpha`"),
        ("generation_config.json", {"guidance_scale": 2.0}, "`guidance_scale`"),
        ("generation_config.json", {"watermarking_config": {"bias": 2.0}}, "`watermarking_config`"),
        ("generation_config.json", {"cache_implementation": "quantized"}, "`cache_implementation`"),
        ("generation_config.json", {"bad_words_ids": [[99999]]}, "`bad_words_ids` must name tokens"),
        ("generation_config.json", {"stop_strings": ""}, "`stop_strings` is empty"),
        ("config.json", {"repetition_penalty": 1.3}, "`repetition_penalty`, which transformers 4 obeys"),
        ("config.json", {"task_specific_params": {"text-generation": {"max_length": 50}}}, "task_specific_params"),
        ("tokenizer_config.json", {"split_special_tokens": True}, "`split_special_tokens`"),
        ("tokenizer_config.json", {"sanitize_control_tokens": True}, "`sanitize_control_tokens`"),
    ],
)
def test_what_a_page_cannot_follow_is_refused_by_name(file, changes, words, folder, tmp_path):
    with editing_json(folder / file) as settings:
        settings.update(changes)
    with pytest.raises(InputError, match=words):
        tabship.export(folder, tmp_path / "export")


@pytest.mark.parametrize(
    ("file", "words"),
    [("custom_generate/generate.py", "never runs a checkpoint's code"), ("adapter_config.json", "adapter")],
)
def test_a_file_that_changes_the_reply_otherwise_is_refused(file, words, folder, tmp_path):
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text("{}")
    with pytest.raises(InputError, match=words):
        tabship.export(folder, tmp_path / "export")


def test_a_compiled_models_weights_give_its_reply(plain, usual, folder):
    with editing_weights(folder) as tensors:
        tensors.update({f"_orig_mod.{name}": tensors.pop(name) for name in list(tensors)})
    tabship.export(folder, export := folder.with_name("export"), precision="fp32")
    (found,) = tabship.predict(export, plain.cases({"messages": [ASK], "max_tokens": LENGTH}))
    assert summary(found) == plain.reply(usual[0], max_new_tokens=LENGTH)
    assert tabship.parity(export).passed


@pytest.mark.parametrize("head", ["its own", "a copy"])
@pytest.mark.transformers4
def test_a_stored_head_in_a_tied_model_gives_what_transformers_gives(head, usual, folder):
    with editing_json(folder / "config.json") as config:
        config["tie_word_embeddings"] = True
    if head == "a copy":
        with editing_weights(folder) as tensors:
            tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].clone()
    model = Shipped(folder)
    (found,) = model.predict({"messages": [ASK], "max_tokens": LENGTH})
    assert summary(found) == model.reply(usual[0], max_new_tokens=LENGTH)
    assert ChatCheckpoint(folder).parameters == model.pipeline.model.num_parameters()
    assert tabship.parity(model.export).passed


@pytest.mark.parametrize(
    "changes",
    [
        {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "attention_factor": 1.5, "beta_fast": 8}},
        {"rope_scaling": {"rope_type": "yarn", "factor": 8.0, "mscale": 2.0, "mscale_all_dim": 0.5, "truncate": False}},
        {"rope_scaling": {"rope_type": "dynamic", "factor": 4.0}},
    ],
)
@pytest.mark.transformers4
def test_ropes_settings_give_transformers_logits(changes, folder):
    with editing_json(folder / "config.json") as config:
        config.update(changes)
    assert tabship.parity(Shipped(folder).export).passed


@pytest.mark.transformers4
def test_a_llamas_window_bounds_the_context_since_generate_trims_its_cache(folder):
    with editing_json(folder / "config.json") as config:
        config["sliding_window"] = 130
    model = Shipped(folder)
    assert model.meta["max_seq_len"] == 130
    assert tabship.parity(model.export, cases=model.cases({"messages": [ASK], "max_tokens": 200})).passed


@pytest.fixture(scope="module")
def templated(plain, tmp_path_factory):
    folder = shutil.copytree(plain.checkpoint, tmp_path_factory.mktemp("templated") / "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = {
        "default": "{{ 'Think.' if enable_thinking }}" + TOOL_TEMPLATE,
        "tool_use": "Use the tools." + TOOL_TEMPLATE,
        "rag": "Quote the documents." + TOOL_TEMPLATE,
    }
    tokenizer.save_pretrained(folder)
    return Shipped(folder)


@pytest.mark.transformers4
def test_all_of_a_conversation_reaches_the_template_that_transformers_picks(templated):
    called = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    parts = {"role": "user", "content": [{"type": "text", "text": "Where is "}, {"type": "text", "text": "it?"}]}
    documents = [{"title": "Parcels", "text": "They take a week."}]
    rows = [
        {"messages": [ASK]},
        {"messages": [ASK], "tools": [TOOL]},
        {"messages": [ASK], "tools": []},
        {"messages": [ASK, called, {"role": "tool", "name": "track", "content": "In Oslo."}]},
        {"messages": [{"role": "developer", "content": "Be brief."}, parts]},
        {"messages": [ASK], "documents": documents},
        {"messages": [ASK], "documents": documents, "chat_template_kwargs": {"chat_template": "rag"}},
        {"messages": [ASK], "chat_template_kwargs": {"enable_thinking": True}},
    ]
    prompts = [
        templated.prompt(
            row["messages"],
            tools=row.get("tools"),
            documents=row.get("documents"),
            **row.get("chat_template_kwargs", {}),
        )
        for row in rows
    ]
    assert len(set(map(tuple, prompts))) == len(rows)
    rows = [row | {"max_tokens": 3} for row in [*rows, {"messages": [ASK], "tools": json.dumps([TOOL])}]]
    expected = [templated.reply(prompt, max_new_tokens=3) for prompt in [*prompts, prompts[1]]]
    assert list(map(summary, templated.predict(*rows))) == expected
    (verdict,) = tabship.parity(templated.export, cases=templated.cases(*rows)).verdicts
    own = [case.name for case in ChatModel(templated.export).own_cases()]
    assert own == ["template-tools", "template-tool-calls", "template-documents", "template-rag"]
    assert (verdict.status, verdict.metrics.same_texts) == ("passed", {"reply": len(rows) + len(own)})


def test_a_special_token_in_a_tool_stays_text(templated):
    def tokens(description):
        (found,) = templated.predict({"messages": [ASK], "tools": [{"description": description}], "max_tokens": 1})
        return found["usage"]["input_tokens"]

    assert tokens(END) - tokens("") > 4


@pytest.mark.parametrize(
    "file", ["chat_template.jinja", "additional_chat_templates/rag.jinja", "generation_config.json"]
)
def test_every_file_that_decides_a_reply_is_in_the_checkpoints_hash(file, templated, tmp_path):
    folder = shutil.copytree(templated.checkpoint, tmp_path / "model")
    (folder / file).write_text((folder / file).read_text() + " ")
    with pytest.raises(InputError, match="has changed since"):
        tabship.parity(templated.export, cases=templated.cases({"prompt": file}), source=folder)


def test_a_template_that_joins_the_checkpoint_later_is_noticed(plain, folder):
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates/tool_use.jinja").write_text(TOOL_TEMPLATE)
    assert ChatCheckpoint(folder).sha256() != ChatCheckpoint(plain.checkpoint).sha256()
    with pytest.raises(InputError, match="has gained a chat template"):
        tabship.parity(plain.export, cases=plain.cases({"prompt": "Hello"}), source=folder)


def test_a_rows_messages_win_and_a_plain_prompt_keeps_its_tools(templated):
    prompt, length = templated.prompt([ASK], tools=[TOOL]), {"tools": [TOOL], "max_tokens": 2}
    rows = [
        {"prompt": "Another", "messages": [ASK]},
        {"text": "Another", "messages": [ASK]},
        {"prompt": ASK["content"]},
    ]
    found = templated.predict(*(row | length for row in rows), {"text": ASK["content"], **length, "max_tokens": "2"})
    assert list(map(summary, found)) == [templated.reply(prompt, max_new_tokens=2)] * 4


def test_named_templates_without_a_default_are_refused(templated, tmp_path):
    folder = shutil.copytree(templated.checkpoint, tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    with pytest.raises(InputError, match="rag, tool_use, but no default"):
        tabship.export(folder, tmp_path / "export")


@pytest.mark.transformers4
def test_without_a_template_a_prompt_is_the_pipelines_text(folder):
    (folder / "chat_template.jinja").unlink()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    around = [(token, tokenizer.convert_tokens_to_ids(token)) for token in (START, END)]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(f"{START} $A {END}", None, around)
    tokenizer.save_pretrained(folder)
    with editing_json(folder / "config.json") as config:
        config["prefix"] = "A story. "
    model = Shipped(folder)
    options = {"do_sample": False, "max_new_tokens": 4, "add_special_tokens": True, "return_tensors": True}
    ids = model.pipeline("Once", **options)[0]["generated_token_ids"]
    (found,) = model.predict({"messages": [{"role": "user", "content": "Once"}], "max_tokens": 4})
    assert summary(found) == (tokenizer.decode(ids[-4:]), len(ids) - 4, 4)
    assert tabship.parity(model.export).passed
    with pytest.raises(InputError, match="reads text alone"):
        model.predict({"messages": [ASK], "tools": [TOOL]})


@pytest.mark.transformers4
def test_an_older_export_is_gated_as_it_was_made(usual, folder):
    (folder / "chat_template.jinja").write_text("{{ strftime_now('%Y') }}" + TEMPLATE)
    model = Shipped(with_settings(folder, suppress_tokens=usual[1]))
    with editing_json(model.export / "meta.json") as meta:
        for key in ("generation", "named_templates", "opening_ids", "closing_ids"):
            del meta[key]
        meta["pinned_template"] = "01 Jan 2025" + TEMPLATE
    reseal(model.export)
    (folder / "additional_chat_templates").mkdir()
    (folder / "additional_chat_templates/tool_use.jinja").write_text(TOOL_TEMPLATE)
    assert tabship.parity(model.export, cases=model.cases({"messages": [ASK]})).passed
