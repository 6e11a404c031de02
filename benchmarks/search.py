"""How long the RAG app takes to search many passages in Chromium, against the aim of 50 ms for 10,000.

python benchmarks/search.py [--passages 10000] [--queries 200] [--work build/bench-search]
"""

import argparse
import re
from pathlib import Path

import tabship
from harness import open_bench, print_table
from tabship.bundles.apps.catalogue import APPS_FOLDER
from tabship.core.files import read_json

_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
_AIM_MS = 50
_AIM_PASSAGES = 10_000


def built_in_words() -> list[str]:
    documents = read_json(APPS_FOLDER / "rag" / "data" / "corpus.json")["documents"]
    return re.findall(r"[a-z]+", " ".join(document["text"] for document in documents.values()).lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passages", type=int, default=_AIM_PASSAGES)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--work", type=Path, default=Path("build/bench-search"))
    options = parser.parse_args()
    site = options.work / "site"
    if not site.exists():
        tabship.bundle(tabship.export(_EMBEDDER, options.work / "export", precision="int8").folder, site)
    with open_bench(options.work) as bench:
        job = {"site": bench.address(site), "words": built_in_words(), "passages": options.passages}
        result = bench.measure("search.js", "wasm", job | {"queries": options.queries})
        print(f"{result['passages']:,} passages, top 3. {bench.device('wasm')}, {result['threads']} threads.\n")
    rows = []
    for name, times in result["searches"].items():
        verdict = "met" if times["p95Ms"] < _AIM_MS else "missed"
        rows.append([name, *(f"{times[key]:.1f}" for key in ("firstMs", "medianMs", "p95Ms")), verdict])
    print_table(["Search", "First, ms", "Median, ms", "p95, ms", f"p95 under {_AIM_MS} ms"], rows)
    print(f"Cutting the documents up and reading their vectors from IndexedDB: {result['reopenMs']:.0f} ms a visit.")
    print(f"Embedding a passage that is not stored: {result['embedPassageMs']:.0f} ms.")


if __name__ == "__main__":
    main()
