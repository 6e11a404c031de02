"""A chat model's tokens per second beside Optimum's export of it, in one run. Prints Markdown.

Tracing needs the optimum extra. Exports that are in the work folder already are kept, so the timing can be done on
another machine.
"""

import argparse
import logging
from pathlib import Path
from typing import Any

import onnx

import tabship
from harness import Bench, open_bench, print_table, run_python
from nan_guards import write_without_guards
from tabship.bundles.site.index import open_site
from tabship.exporter.families.chat.conversation import Conversation
from tabship.exporter.families.chat.model import ChatModel
from tabship.exporter.source import locate

_PROMPT = "Write a long story about a lighthouse keeper who finds a map in a bottle. Describe the storm in detail."
_REPEATS = {"webgpu": {"tokens": 64, "warmUps": 1, "calls": 5}, "wasm": {"tokens": 32, "warmUps": 1, "calls": 3}}
_PEERS = {
    "Optimum fp32": "model.onnx",
    "cleaned fp32": "cleaned.onnx",
    "cleaned fp16": "fp16/cleaned.onnx",
    "cleaned, 8-bit blocks": "8.onnx",
    "cleaned, 4-bit blocks": "4.onnx",
}


def trace(checkpoint: Path, folder: Path) -> None:
    """Optimum's decoder with a cache, then without its NaN guards, then under onnxruntime's block quantizer."""
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    export = ("-m", "optimum.commands.optimum_cli", "export", "onnx", "--task", "text-generation-with-past")
    for dtype, out in (("fp32", folder), ("fp16", folder / "fp16")):
        run_python(*export, "-m", checkpoint, "--dtype", dtype, out)
        write_without_guards(out / "model.onnx", out / "cleaned.onnx")
    logging.disable(logging.INFO)
    for bits in (8, 4):
        cleaned = onnx.load(folder / "cleaned.onnx")
        quantizer = MatMulNBitsQuantizer(cleaned, bits=bits, block_size=32, is_symmetric=True)
        quantizer.process()
        onnx.save(quantizer.model.model, folder / f"{bits}.onnx")


def time_peers(bench: Bench, backend: str, job: dict[str, Any]) -> dict[str, Any]:
    folder, found = bench.work / "optimum", {}
    for label, name in _PEERS.items():
        outputs = onnx.load(folder / name, load_external_data=False).graph.output
        cache = [output.name for output in outputs if output.name.startswith("present.")]
        files = {"folder": bench.address(folder), "graph": name, "weights": [], "cache": cache}
        with bench.tab("chat.js", backend) as call:
            found[label] = call("timePeer", job | {"files": files}) | {"bytes": (folder / name).stat().st_size}
    return found


def time_ours(bench: Bench, backend: str, job: dict[str, Any]) -> dict[str, Any]:
    site, found = bench.work / "site", {}
    model = open_site(site).model(None)
    for variant in model.variants:
        size = sum(model.files[name].download_bytes for name in (variant.graphs[0].file, *variant.weights))
        with bench.tab("chat.js", backend) as call:
            timed = call("timeOurs", job | {"site": bench.address(site), "variant": variant.precision})
        found[f"tabship {variant.precision}, {timed['weights']}"] = timed | {"bytes": size}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench-chat"))
    parser.add_argument("--checkpoint", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--backend", choices=_REPEATS, help="only this one")
    arguments = parser.parse_args()
    work: Path = arguments.work
    if not (work / "optimum/4.onnx").exists():
        trace(locate(arguments.checkpoint).path, work / "optimum")
    if not (work / "export").exists():
        tabship.export(arguments.checkpoint, work / "export", precision="fp16,int8,int4")
    tabship.bundle(work / "export", work / "site")
    ids = ChatModel(work / "export").prompter.encode(Conversation.of(_PROMPT))

    with open_bench(work) as bench:
        for backend in [arguments.backend] if arguments.backend else _REPEATS:
            if backend == "webgpu" and not bench.gpu:
                print("WebGPU was not measured: this machine has no hardware adapter.\n")
                continue
            job = {"prompt": _PROMPT, "ids": ids, **_REPEATS[backend]}
            found = time_peers(bench, backend, job) | time_ours(bench, backend, job)
            best = max(found[label]["tokensPerSecond"] for label in _PEERS)
            print(f"{bench.device(backend)}. {len(ids)} tokens read and {job['tokens']} written; medians.\n")
            rows = [
                [label, f"{f['bytes'] / 1e6:.1f}", f"{f['tokensPerSecond']:.1f}", f"{f['tokensPerSecond'] / best:.2f}"]
                for label, f in found.items()
            ]
            print_table(["", "Graph and weights, MB", "Tokens a second", "Against the fastest peer"], rows)


if __name__ == "__main__":
    main()
