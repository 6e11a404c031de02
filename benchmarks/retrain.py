"""What a retrain with a frozen encoder costs a returning visitor and `publish`. Prints Markdown."""

import argparse
import shutil
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import tabship
from harness import print_table
from tabship.core.files import sha256_of_file
from tabship.core.sizes import format_size

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def write_checkpoint(encoder: str, folder: Path, seed: int) -> None:
    """Each seed gives another pooler and head, with another number of labels."""
    torch.manual_seed(seed)
    model = AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=4 + seed)
    for name, weight in model.named_parameters():
        if "pooler" in name:
            weight.data += 0.01 * torch.randn_like(weight)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)


def files_of(site: Path) -> dict[tuple[Path, str], int]:
    paths = filter(Path.is_file, site.rglob("[!.]*"))
    return {(path.relative_to(site), sha256_of_file(path)): path.stat().st_size for path in paths}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=_ENCODER)
    parser.add_argument("--work", type=Path, default=Path("build/bench-retrain"))
    arguments, rows = parser.parse_args(), []
    work: Path = arguments.work
    shutil.rmtree(work, ignore_errors=True)
    for seed in (0, 1):
        write_checkpoint(arguments.encoder, work / f"checkpoint-{seed}", seed)
    (work / "cases.txt").write_text("The parcel came late.\n", encoding="utf-8")
    for name, precision, keep in (
        ("int8", "int8", True),
        ("int6", "int6", True),
        ("int6, rounded anew", "int6", False),
    ):
        old, new = sites = [work / f"site-{seed}" for seed in (0, 1)]
        shutil.rmtree(work / "export", ignore_errors=True)
        for seed, site in enumerate(sites):
            tabship.export(work / f"checkpoint-{seed}", work / "export", precision=precision, keep_rounding=keep)
            metrics = tabship.parity(work / "export").verdicts[0].metrics
            tabship.bundle(work / "export", site)
        release, had = tabship.compare(old, new, work / "cases.txt").release, files_of(old)
        assert release and metrics
        sent = sum(size for file, size in files_of(new).items() if file not in had)
        sizes = (release.new.download_bytes, max(visit.model_bytes for visit in release.return_visits), sent)
        rows.append([name, *map(format_size, sizes), f"{metrics.mean_dp:.2g}"])
    print_table(["", "Model", "A returning visitor fetches", "`publish` sends", "Mean Δp"], rows)


if __name__ == "__main__":
    main()
