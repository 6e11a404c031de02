"""Puts the pinned browser runtime into the package while it is built, so that an installed wheel needs no Node."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
RUNTIME = ROOT / "web_template" / "runtime"
RUNTIME_FILES = {
    "onnxruntime-web": [
        "dist/ort.webgpu.min.mjs",
        "dist/ort-wasm-simd-threaded.asyncify.mjs",
        "dist/ort-wasm-simd-threaded.asyncify.wasm",
        "dist/ort.wasm.min.mjs",
        "dist/ort-wasm-simd-threaded.mjs",
        "dist/ort-wasm-simd-threaded.wasm",
    ],
    "@huggingface/tokenizers": ["dist/tokenizers.min.mjs", "LICENSE"],
}


def fetch_runtime() -> None:
    pinned = json.loads((ROOT / "package.json").read_text(encoding="utf-8"))["dependencies"]
    stamp = json.dumps({name: {"version": pinned[name], "files": files} for name, files in RUNTIME_FILES.items()})
    stamp_path = RUNTIME / "packages.json"
    if stamp_path.exists() and stamp_path.read_text(encoding="utf-8") == stamp:
        return
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit("Building tabship from source needs npm, to fetch onnxruntime-web. Install Node.js 20+.")
    shutil.rmtree(RUNTIME, ignore_errors=True)
    RUNTIME.mkdir()
    # A scratch folder, because `npm ci --omit=dev` would strip the linters from a checkout's node_modules.
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("package.json", "package-lock.json"):
            shutil.copy(ROOT / name, scratch)
        subprocess.run([npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit"], cwd=scratch, check=True)
        for package, files in RUNTIME_FILES.items():
            for name in files:
                shutil.copy(Path(scratch, "node_modules", package, name), RUNTIME)
    stamp_path.write_text(stamp, encoding="utf-8")


class BuildWithRuntime(build_py):  # type: ignore[misc]
    def run(self) -> None:
        fetch_runtime()
        super().run()


setup(cmdclass={"build_py": BuildWithRuntime})
