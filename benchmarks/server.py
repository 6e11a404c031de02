"""`tabship.load` beside the transformers pipeline and the laya package, on this CPU. Prints Markdown.

Each entrant runs in a process of its own, with the model's files on disk already.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

_SHORT = "Marta Müller says that her parcel came to Leeds a week late."
_TEXTS = {"Short": _SHORT, "Long": f"{_SHORT} " * 28}
_QUESTIONS = {"desk": {"type": "choice", "instructions": "Which desk?", "criteria": ["billing", "delivery", "faults"]}}
_MODELS = {
    "text-classification": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "token-classification": "dslim/bert-base-NER",
    "decision": "answerdotai/ModernBERT-large",
}
_PROCESSES, _CALLS = 3, {"Short": 15, "Long": 5}


def opened(entrant: str, task: str, folder: str) -> Callable[[str], object]:
    if entrant == "laya":
        import laya

        agent = laya.load(folder, device="cpu")
        return lambda text: agent.predict(text, _QUESTIONS)
    if entrant == "transformers":
        from transformers import pipeline

        options = {"aggregation_strategy": "simple"} if task == "token-classification" else {}
        return pipeline(task, folder, device="cpu", **options)  # type: ignore[no-any-return]
    import tabship

    model = tabship.load(folder, weights="packed" if entrant.endswith("packed") else "expanded")
    if task == "decision":
        return lambda text: model.decide(text, _QUESTIONS)
    return model.tag if task == "token-classification" else model.classify


def run_entrant(entrant: str, task: str, folder: str, started_at: str) -> None:
    ask = opened(entrant, task, folder)
    ask(_SHORT)
    figures = {"first": time.time() - float(started_at)}
    for name, text in _TEXTS.items():
        ask(text)
        times = []
        for _ in range(_CALLS[name]):
            before = time.perf_counter()
            ask(text)
            times.append(time.perf_counter() - before)
        figures[name] = statistics.median(times)
    figures["peak"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps(figures))


def prepare(task: str, work: Path) -> None:
    from huggingface_hub import snapshot_download

    import tabship
    from stand_in import write_stand_in

    if task == "decision":
        write_stand_in(_MODELS[task], work / "checkpoint")
    else:
        snapshot_download(
            _MODELS[task], local_dir=work / "checkpoint", allow_patterns=["*.json", "*.txt", "model.safetensors"]
        )
    tabship.bundle(tabship.export(work / "checkpoint", work / "export").folder, work / "site")


def main() -> None:
    from harness import print_table

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("build/bench-server"))
    parser.add_argument("--tasks", default=",".join(_MODELS))
    arguments, rows = parser.parse_args(), []
    for task in arguments.tasks.split(","):
        work, peer = arguments.work / task, "laya" if task == "decision" else "transformers"
        if not (work / "site").exists():
            subprocess.run([sys.executable, __file__, "prepare", task, work], check=True)
        folders = {peer: "checkpoint", "tabship": "site", "tabship, export": "export", "tabship, packed": "site"}
        runs: dict[str, list[dict[str, float]]] = {entrant: [] for entrant in folders}
        for entrant in [*folders] * _PROCESSES:
            command = [sys.executable, __file__, "run", entrant, task, str(work / folders[entrant]), str(time.time())]
            runs[entrant].append(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))
        for entrant, each in runs.items():
            median = {name: statistics.median(run[name] for run in each) for name in each[0]}
            calls = (f"{1000 * median[name]:,.0f} ms" for name in _TEXTS)
            rows.append([task, entrant, f"{median['first']:.1f} s", *calls, f"{median['peak'] / 1e6:,.0f} MB"])
    print_table(["Task", "", "First answer", *_TEXTS, "Peak memory"], rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["run", *given]:
            run_entrant(*given)
        case ["prepare", task, work]:
            prepare(task, Path(work))
        case _:
            main()
