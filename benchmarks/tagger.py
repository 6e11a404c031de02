"""A tagger beside Transformers.js on Optimum's int8 export of it, in one run. Prints Markdown.

Preparing needs the optimum extra. What the work folder holds already is kept, so the timing can be done on another
machine.
"""

import argparse
import json
import shutil
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import tabship
from harness import HERE, Bench, open_bench, optimum_int8, print_table
from tabship.core.files import read_json

Entities = list[dict[str, Any]]
_REPEATS = {"webgpu": {"warmUps": 3, "calls": 15}, "wasm": {"warmUps": 1, "calls": 5}}
_ENTRANTS = {"Transformers.js": ("timePeer", "peer"), "tabship": ("timeOurs", "site")}
_PEER_LIBRARY = HERE.parent / "node_modules/@huggingface/transformers/dist/transformers.web.min.js"
_SHORT = "Marta Müller flew from São Paulo to Leeds, to see the Red Cross."
# Transformers.js reads no further than one window.
_LONG_TOKENS = 500


def prepare(checkpoint: str, work: Path) -> None:
    """The texts are the built-in calibration texts, which an uncalibrated export has never seen."""
    from transformers import pipeline

    from tabship.exporter.calibration.sample import written_texts
    from tabship.exporter.source import locate

    source = locate(checkpoint).path
    tabship.bundle(tabship.export(checkpoint, work / "export").folder, work / "site")
    optimum_int8(source, "token-classification", work / "optimum", work / "peer")
    (work / "peer/onnx").mkdir()
    (work / "peer/model_quantized.onnx").rename(work / "peer/onnx/model_quantized.onnx")
    shutil.copy(_PEER_LIBRARY, work)

    tag = pipeline("token-classification", str(source), aggregation_strategy="simple")
    tokenizer = tag.tokenizer
    assert tokenizer
    texts = [text for text in written_texts() if len(tokenizer.encode(text)) <= _LONG_TOKENS]
    joined = " ".join(texts[:40])
    long = joined[: tokenizer(joined, truncation=True, max_length=_LONG_TOKENS).token_to_chars(_LONG_TOKENS - 2).end]
    loads = {f"{len(tokenizer.encode(text))} tokens": text for text in (_SHORT, long)}
    job = {"loads": loads, "texts": texts, "expected": tag(texts)}
    (work / "job.json").write_text(json.dumps(job, default=float), encoding="utf-8")


def agreement(expected: list[Entities], found: list[Entities]) -> list[str]:
    """By kind and word, since Transformers.js gives no offsets. Each library spaces a word in its own way."""
    same_texts, shared, gaps = 0, 0, [0.0]
    for pair in zip(expected, found, strict=True):
        wanted, got = ([(each["entity_group"], each["word"].replace(" ", "")) for each in side] for side in pair)
        shared += (Counter(wanted) & Counter(got)).total()
        if wanted == got:
            same_texts += 1
            gaps += [abs(exact["score"] - moved["score"]) for exact, moved in zip(*pair, strict=True)]
    total, others = sum(map(len, expected)), sum(map(len, found)) - shared
    return [f"{same_texts} of {len(expected)}", f"{shared} of {total}", str(others), f"{max(gaps):.2g}"]


def measure(bench: Bench, backend: str, entrant: str, job: dict[str, Any]) -> list[str]:
    function, folder = _ENTRANTS[entrant]
    asked = {"loads": job["loads"], "texts": job["texts"], "folder": bench.address(bench.work / folder)}
    requests: list[str] = []
    with bench.tab("tagger.js", backend, on_request=requests.append) as call:
        found = call(function, asked | _REPEATS[backend])
    paths = {bench.work / urlsplit(url).path.lstrip("/") for url in requests}
    # The benchmark's script imports tabship's library for both.
    left_out = {"benchmarks"} if entrant == "tabship" else {"benchmarks", "lib"}
    counted = (path for path in paths if path.is_file() and left_out.isdisjoint(path.relative_to(bench.work).parts))
    megabytes = sum(path.stat().st_size for path in counted) / 1e6
    times = (f"{ms:.3g}" if ms < 100 else f"{ms:,.0f}" for ms in found["times"].values())
    return [entrant, f"{megabytes:.1f}", *times, *agreement(job["expected"], found["entities"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench-tagger"))
    parser.add_argument("--checkpoint", default="dslim/bert-base-NER")
    arguments = parser.parse_args()
    work: Path = arguments.work
    if not (work / "job.json").exists():
        prepare(arguments.checkpoint, work)
    job = read_json(work / "job.json")
    times = (f"{name}, ms" for name in ("First answer", *job["loads"]))
    headings = ["", "First visit, MB", *times, "Same texts", "Same entities", "Other entities", "Worst change in score"]
    with open_bench(work) as bench:
        for backend in _REPEATS:
            if backend == "webgpu" and not bench.gpu:
                print("WebGPU was not measured: this machine has no hardware adapter.\n")
                continue
            rows = [measure(bench, backend, entrant, job) for entrant in _ENTRANTS]
            print(f"{bench.device(backend)}.\n")
            print_table(headings, rows)


if __name__ == "__main__":
    main()
