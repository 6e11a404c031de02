"""`demo:decision`: its training rows, its trainer on a tiny base, and the merge on first use."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from random import Random

import laya
import pytest
import torch
from huggingface_hub import constants
from laya.common import collate_items, render_options
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer, ModernBertConfig, ModernBertForMaskedLM

import tabship
from decision_apps import SHARES
from decision_batches import MAX_LEN, Pools, encode
from decision_learner import Learner
from decision_rows import Row, is_held_out
from decision_scores import fit_temperatures
from decision_written import DOMAINS, Written, read_domain
from measure_decision import mark_file, table
from tabship.core.errors import InputError
from tabship.core.progress import Progress
from tabship.exporter import hub
from tabship.exporter.families.decision import demo_cache
from tabship.exporter.families.decision.demo_delta import HEADER_KEY, Delta
from tabship.exporter.source import locate
from tiny_checkpoint import ENCODER, train_tokenizer
from train_decision import BASE, BASE_REVISION, Settings, train

SETTINGS = Settings(updates=4, batch_tokens=512, rate=0.02, rank=4, evaluations=2, held_out_rows=12)
QUESTIONS = {
    "desk": {"type": "choice", "instructions": "Which desk?", "criteria": ["billing", "repairs", "sales"]},
    "hurry": {"type": "score", "instructions": "How urgent?", "criteria": ["low", "medium", "high"]},
    "angry": {"type": "noul", "instructions": "The writer is angry"},
}


class Notes(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("base"), train_tokenizer()
    ids = {f"{role}_token_id": getattr(tokenizer, f"{role}_token_id") for role in ("pad", "cls", "sep")}
    config = ModernBertConfig(vocab_size=len(tokenizer), bos_token_id=None, eos_token_id=None, **ids, **ENCODER)
    torch.manual_seed(0)
    ModernBertForMaskedLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def delta(base, tmp_path_factory):
    path = tmp_path_factory.mktemp("delta") / "delta.safetensors"
    train(path, base, SETTINGS)
    return path


@pytest.fixture
def cache(delta, tmp_path, monkeypatch):
    monkeypatch.setattr(demo_cache, "DELTA_PATH", delta)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    return tmp_path / "assets"


@pytest.fixture
def downloads(base, cache, monkeypatch):
    asked = []
    monkeypatch.setattr(hub, "download", lambda name, revision, _files: asked.append((name, revision)) or base)
    return asked


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def option_texts(row):
    laya.Agent._check_question("question", row.question)
    return render_options(laya.Agent._to_internal(row.question))


@pytest.mark.parametrize("generate", SHARES, ids=lambda generate: generate.__name__)
def test_generated_rows_are_valid_and_have_no_constant_answer(generate):
    rng = Random(0)
    rows = [generate(rng) for _ in range(600)]
    assert all(row.answer < len(option_texts(row)) for row in rows)
    assert Counter(row.answer for row in rows).most_common(1)[0][1] < 0.65 * len(rows)


def test_written_rows_are_valid_and_split_by_whole_domains():
    written, held_out, rng = Written(DOMAINS, False), Written(DOMAINS, True), Random(0)
    assert not set(written.domains) & set(held_out.domains)
    rows = [held_out.plain(rng, item) for item in held_out.labelled] + [written.draw(rng) for _ in range(10_000)]
    assert all(row.answer < len(option_texts(row)) for row in rows)


def test_every_rewording_keeps_the_right_answer(tmp_path):
    def names(word):
        return [f"{word}1", f"{word}2"]

    options = {word: {"labels": names(word), "about": names(word)} for word in ("wrong", "right", "bad")}
    questions = {
        "a": {"type": "choice", "ask": ["Which?"], "options": options},
        "b": {"type": "score", "ask": ["How?"], "levels": [names(word) for word in ("a", "right", "b", "c", "d")]},
        "c": {"type": "noul", "ask": ["right"], "opposite": ["wrong"], "true": ["right"], "false": ["wrong"]},
    }
    assert not is_held_out("right")
    (tmp_path / "right.json").write_text(json.dumps({"questions": questions, "states": [["x", "right", 1, True]]}))
    written, rng = Written(tmp_path, False), Random(0)
    for row in (written.draw(rng) for _ in range(3000)):
        texts, ask = option_texts(row), row.question["instructions"].lower()
        if row.question["type"] == "noul":
            denied = any(word in ask for word in (" not ", "anything but"))
            assert row.answer == (("right" in ask.replace("right verdict", "")) != denied), row
        else:
            assert not any("right" in text for index, text in enumerate(texts) if index != row.answer), row


def test_a_mislabelled_domain_is_named(tmp_path):
    path = tmp_path / "shop.json"
    path.write_text(json.dumps({"questions": {"a": {"type": "noul", "ask": ["Late?"]}}, "states": [["x", 2]]}))
    with pytest.raises(ValueError, match=r"shop\.json: 2 is no answer to 'Late\?'"):
        list(read_domain(path))


def test_batches_follow_the_seed_and_keep_to_their_budget(base):
    tokenizer, written = AutoTokenizer.from_pretrained(base), Written(DOMAINS, False)
    first, again, other = (Pools(tokenizer, written, seed, MAX_LEN, 0.3)[0] for seed in (1, 1, 2))
    assert first == again != other
    assert all(len(batch) * max(len(item["ids"]) for item in batch) <= MAX_LEN for batch in first)


@pytest.mark.parametrize(("right_in_ten", "temperature"), [(8, 2.9), (10, 1.0)])
def test_temperatures_soften_overconfidence_and_never_sharpen(right_in_ten, temperature):
    item = {"source": "plain", "type": "noul", "qtype": 2}
    scored = [(item | {"label": int(index % 10 < right_in_ten)}, torch.tensor([0.0, 4.0])) for index in range(100)]
    assert fit_temperatures(scored) == {
        "temperature": [1.0, 1.0, temperature],
        "temperature_by_options": {"noul:2": temperature},
    }


def test_laya_opens_the_merge_and_answers_as_the_trainer_evaluated(base, delta, downloads):
    agent = laya.load(str(locate("demo:decision").path), device="cpu")
    tokenizer, tensors = AutoTokenizer.from_pretrained(base), load_file(delta)
    items = [encode(tokenizer, Row("plain", "Billed twice!", question, 0)) for question in QUESTIONS.values()]
    batch, learner = collate_items([items], tokenizer.pad_token_id), Learner(base, SETTINGS.rank, 0, 0)
    with torch.no_grad():
        inputs = {name: batch[name] for name in ("input_ids", "attention_mask", "marker_pos", "marker_mask", "qtype")}
        merged = agent.model(**inputs)[0][batch["marker_mask"]]
    assert torch.allclose(merged, torch.cat(learner.stored_logits(tensors, [batch])), atol=1e-4)
    unadapted = {name: value * 0 if name.endswith(".up") else value for name, value in tensors.items()}
    assert not torch.allclose(merged, torch.cat(learner.stored_logits(unadapted, [batch])), atol=1e-3)


def test_the_merge_is_announced_and_made_once(downloads):
    progress = Notes()
    first, second = (locate("demo:decision", progress=progress) for _ in range(2))
    assert first.path == second.path
    assert downloads == [(BASE, BASE_REVISION)]
    assert len(progress.notes) == 1 and BASE in progress.notes[0]
    source = first.describe("0" * 64)
    assert (source.name, source.location, source.license) == ("demo:decision", "demo:decision", "apache-2.0")


def test_a_damaged_or_interrupted_merge_is_made_again_with_the_same_bytes(downloads):
    folder = locate("demo:decision").path
    before = contents(folder)
    (folder / "model.safetensors").unlink()
    folder.with_suffix(".partial").mkdir()
    (folder.with_suffix(".partial") / "leftover").touch()
    assert contents(locate("demo:decision").path) == before


def test_another_delta_gets_another_folder(base, delta, downloads, tmp_path, monkeypatch):
    first, tensors = locate("demo:decision").path, load_file(delta)
    tensors["scorer.3.bias"] += 1
    save_file(tensors, tmp_path / "next", {HEADER_KEY: Delta(delta).header.to_json()})
    monkeypatch.setattr(demo_cache, "DELTA_PATH", tmp_path / "next")
    assert locate("demo:decision").path != first


def test_two_processes_share_one_merge_without_torch(base, delta, tmp_path, monkeypatch):
    script = (
        "import pathlib, sys, time\n"
        "from tabship.exporter.families.decision import demo_cache\n"
        "demo_cache.DELTA_PATH, base = map(pathlib.Path, sys.argv[1:])\n"
        "demo_cache.hub.download = lambda *_: print('downloaded') or time.sleep(1) or base\n"
        "print(demo_cache.merged_demo(), 'torch' in sys.modules)"
    )
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    command = [sys.executable, "-c", script, delta, base]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) for _ in range(2)]
    lines = Counter(line for process in processes for line in process.communicate(timeout=120)[0].splitlines())
    (weights,) = tmp_path.rglob("model.safetensors")
    assert lines == {"downloaded": 1, f"{weights.parent} False": 2}


def test_offline_first_use_says_what_is_needed(cache):
    with pytest.raises(InputError, match=f"needs {BASE} from the Hugging Face Hub, the first time only.*Go online"):
        locate("demo:decision")


def test_another_base_is_refused_and_leaves_nothing(base, cache, tmp_path, monkeypatch):
    other = shutil.copytree(base, tmp_path / "other")
    tensors = load_file(base / "model.safetensors")
    tensors["model.final_norm.weight"] = tensors["model.final_norm.weight"] + 0.01
    save_file(tensors, other / "model.safetensors")
    monkeypatch.setattr(hub, "download", lambda *_: other)
    with pytest.raises(InputError, match=f"is not the {BASE} that"):
        locate("demo:decision")
    assert all(name.endswith(".lock") for name in contents(cache))


def test_an_unwritable_cache_names_the_remedy(cache, downloads):
    cache.touch()
    with pytest.raises(InputError, match="set HF_ASSETS_CACHE"):
        locate("demo:decision")


def test_a_delta_names_its_format_and_version(base, delta, tmp_path):
    with pytest.raises(InputError, match="is not a tabship-decision-delta file"):
        Delta(base / "model.safetensors")
    newer = Delta(delta).header.model_copy(update={"version": 2})
    save_file(load_file(delta), tmp_path / "newer", {HEADER_KEY: newer.to_json()})
    with pytest.raises(InputError, match="has format version 2"):
        Delta(tmp_path / "newer")


def test_listing_the_demos_or_a_needless_revision_downloads_nothing(downloads):
    with pytest.raises(InputError, match=r"Choose from: .*demo:decision"):
        locate("demo:other")
    with pytest.raises(InputError, match="Leave out --revision"):
        locate("demo:decision", "main")
    assert not downloads


def test_only_a_checkpoint_with_a_notice_has_one_in_its_meta(downloads, checkpoint, tmp_path):
    demo, plain = (
        json.loads((tabship.export(source, tmp_path / name).folder / "meta.json").read_text())
        for name, source in (("demo", "demo:decision"), ("plain", checkpoint))
    )
    assert all(word in demo["notice"] for word in ("demonstration", "model-labelled", "Laya"))
    assert "notice" not in plain


def test_measuring_counts_only_the_labels_given(checkpoint, tmp_path):
    agent, path = laya.load(str(shutil.copytree(checkpoint, tmp_path / "copy")), device="cpu"), tmp_path / "cases.json"
    answers = agent.predict("Billed twice!", QUESTIONS)["answers"]
    angry, levels = answers["angry"]["noul"] >= 0.5, answers["hurry"]["probabilities"]
    labels = [
        {"desk": answers["desk"]["choice"], "hurry": int(max(levels, key=levels.get)), "angry": angry},
        {"angry": not angry},
        {"angry": not angry},
    ]
    cases = [{"state": "Billed twice!", "expected": expected} for expected in labels]
    path.write_text(json.dumps({"questions": QUESTIONS, "cases": cases}))
    assert table(list(mark_file(agent, path))).splitlines()[1].split() == ["overall", "5", "60.0%", "80.0%"]
