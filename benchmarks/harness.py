"""What the benchmarks share: timing a process, running a script in Chromium, and printing a table."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tabship.bundles.check.browsers.chromium import Chromium, open_chromium
from tabship.bundles.check.browsers.interface import Adapter
from tabship.bundles.engines.onnxruntime import RUNTIMES
from tabship.bundles.serving.server import serving
from tabship.bundles.site.assemble import TEMPLATE

HERE = Path(__file__).parent
_TIMEOUT_S = 900
_CALL = "async ([script, name, job]) => (await import(`/benchmarks/${script}`))[name](job)"

Call = Callable[[str, dict[str, Any]], Any]
"""Calls one of a script's functions with a job."""


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def run_python(*arguments: str | Path) -> Cost:
    """Run Python in a process of its own, so that imports are timed and memory is its alone."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(map(str, arguments))} failed.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def optimum_int8(checkpoint: Path, task: str, plain: Path, quantized: Path) -> tuple[Cost, Cost]:
    """`optimum-cli`'s export, and its quantization of that."""
    for folder in (plain, quantized):
        shutil.rmtree(folder, ignore_errors=True)
    cli = ("-m", "optimum.commands.optimum_cli")
    tracing = run_python(*cli, "export", "onnx", "-m", checkpoint, "--task", task, plain)
    return tracing, run_python(*cli, "onnxruntime", "quantize", "--onnx_model", plain, "--arm64", "-o", quantized)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(row)} |")
    print()


@dataclass
class Bench:
    work: Path
    chromium: Chromium
    url: str
    version: str = ""

    @property
    def gpu(self) -> Adapter | None:
        adapter = self.chromium.adapter
        return adapter if adapter and not adapter.software else None

    def device(self, backend: str) -> str:
        adapter = self.chromium.adapter
        return f"Chromium {self.version}, {f'WebGPU on {adapter.name}' if adapter and backend == 'webgpu' else 'WASM'}"

    def address(self, folder: Path) -> str:
        return f"/{folder.relative_to(self.work).as_posix()}/"

    @contextmanager
    def tab(
        self, script: str, backend: str, timeout_s: float = _TIMEOUT_S, on_request: Callable[[str], None] | None = None
    ) -> Iterator[Call]:
        """The script, in a fresh browser."""
        runtime = dict(zip(("script", "stem"), (f"/web_template/{name}" for name in RUNTIMES[backend]), strict=True))
        with self.chromium.start() as process, process.deadline(timeout_s):
            page, self.version = process.browser.new_page(), process.browser.version
            page.goto(self.url)
            if on_request:
                page.context.on("request", lambda request: on_request(request.url))
            yield lambda name, job: page.evaluate(_CALL, [script, name, job | {"backend": backend, "runtime": runtime}])

    def measure(self, script: str, backend: str, job: dict[str, Any]) -> Any:
        with self.tab(script, backend) as call:
            return call("measure", job)


@contextmanager
def open_bench(work: Path) -> Iterator[Bench]:
    """Serve `work`, which holds the models, with the library and the scripts beside them."""
    shutil.copytree(TEMPLATE, work / "web_template", dirs_exist_ok=True)
    shutil.copytree(HERE, work / "benchmarks", dirs_exist_ok=True)
    (work / "index.html").write_text("<!doctype html><title>Benchmark</title>", encoding="utf-8")
    with open_chromium() as chromium, serving(work) as url:
        yield Bench(work, chromium, url)
