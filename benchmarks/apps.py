"""The apps' built-in labelled sets, run on a checkpoint's int8 export on the CPU. Prints Markdown.

The model's answers are kept in the work folder, so a run that was stopped goes on from where it was.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import tabship
from harness import print_table
from tabship.bundles.apps.catalogue import PLAYGROUND, App, app_names
from tabship.bundles.apps.headless import run_headless
from tabship.cli.terminal import TerminalProgress
from tabship.commands.app_answers import serving_models
from tabship.commands.apps import embedders_for, prepare_apps
from tabship.commands.opened_export import OpenedExport
from tabship.settings.site import AppSettings


def _percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{fraction:.1%}"


def _figures(summary: dict[str, Any], thresholds: dict[str, float]) -> dict[str, str]:
    return {
        "Thresholds": ", ".join(f"{name} {value:g}" for name, value in thresholds.items()),
        "Decisions": str(summary["count"]),
        "Accuracy": _percent(summary["accuracy"]),
        "Coverage": _percent(summary["coverage"]),
        "Accuracy when acting": _percent(summary["actedAccuracy"]),
        **dict(summary["figures"]),
        **{f"AUROC: {area['name']}": f"{area['auroc']:.2f}" for area in summary["aurocs"] if area["auroc"] is not None},
    }


def print_results(app: str, results: dict[str, Any]) -> None:
    rows, defaults, fitted = results["rows"], results["inForce"], results["fitted"]
    print(f"## {app}: {results['title']}\n")
    print(f"{rows['fit']} rows to fit on, {rows['test']} to test on, {len(results['refused'])} refused.\n")
    columns = {
        "All rows, defaults": _figures(defaults["all"], defaults["thresholds"]),
        "Test rows, defaults": _figures(defaults["test"], defaults["thresholds"]),
        **({"Test rows, fitted": _figures(fitted["test"], fitted["thresholds"])} if fitted else {}),
    }
    names = dict.fromkeys(name for column in columns.values() for name in column)
    print_table(["", *columns], [[name, *(column.get(name, "–") for column in columns.values())] for name in names])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    deciding = [name for name in app_names() if name != PLAYGROUND and App.named(name).decides]
    parser.add_argument("--app", default=",".join(deciding), help="With commas. Default: all of a decision model.")
    parser.add_argument("--checkpoint", default="demo:decision")
    parser.add_argument("--embedder", help="Default: the one that `tabship bundle` adds.")
    parser.add_argument("--work", type=Path, default=Path("build/bench-apps"))
    flags, progress = parser.parse_args(), TerminalProgress()

    apps = prepare_apps(AppSettings(app=flags.app, embedder=flags.embedder))
    decider = tabship.export(flags.checkpoint, flags.work / "export", precision="int8", reuse=True, progress=progress)
    embedders = embedders_for(apps, [decider], flags.embedder, flags.work / "embedder", progress)
    with serving_models([OpenedExport(decider, None, progress), *embedders], progress) as calls:
        for prepared in apps:
            name = prepared.app.name
            evaluations = run_headless(name, "evaluate", {"content": prepared.content}, calls)
            (flags.work / f"{name}.json").write_text(json.dumps(evaluations, indent=1), encoding="utf-8")
            for results in evaluations:
                print_results(name, results)


if __name__ == "__main__":
    main()
