"""Builds the browser runtime, libraries and type declarations into the package, so that a wheel needs no Node."""

import hashlib
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
TEMPLATE = ROOT / "web_template"
RUNTIME = TEMPLATE / "runtime"
VENDOR = TEMPLATE / "vendor"
DECLARATIONS = TEMPLATE / "declarations"
# What the declarations and the gateway are built from.
SOURCE_FOLDERS = ("lib", "gateway", "apps")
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
# Packages that a library's own build has already folded into it, where esbuild cannot see them.
FOLDED_IN = {"dagre": ["@dagrejs/graphlib"]}


def fetch_browser_code() -> None:
    pinned = json.loads((ROOT / "package.json").read_text(encoding="utf-8"))["dependencies"]
    stamp = json.dumps({name: {"version": pinned[name], "files": files} for name, files in RUNTIME_FILES.items()})
    entries = sorted(VENDOR.glob("*.d.ts"))
    modules = sorted(path for name in SOURCE_FOLDERS for path in (TEMPLATE / name).rglob("*.js"))
    sources = b"".join(path.read_bytes() for path in (ROOT / "package-lock.json", *entries, *modules))
    vendor_stamp = json.dumps({"sha256": hashlib.sha256(sources).hexdigest()})
    stamps = {RUNTIME / "packages.json": stamp, VENDOR / "built-from.json": vendor_stamp}
    if all(path.exists() and path.read_text(encoding="utf-8") == text for path, text in stamps.items()):
        return
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit("Building tabship from source needs npm, to fetch onnxruntime-web. Install Node.js 20+.")
    # A scratch folder, because `npm ci --omit=dev` would strip the linters from a checkout's node_modules.
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("package.json", "package-lock.json"):
            shutil.copy(ROOT / name, scratch)
        subprocess.run([npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit"], cwd=scratch, check=True)
        shutil.rmtree(RUNTIME, ignore_errors=True)
        RUNTIME.mkdir()
        for package, files in RUNTIME_FILES.items():
            for name in files:
                shutil.copy(Path(scratch, "node_modules", package, name), RUNTIME)
        for name in SOURCE_FOLDERS:
            shutil.copytree(TEMPLATE / name, Path(scratch, name))
        Path(scratch, "vendor").mkdir()
        for entry in entries:
            build_library(npm, Path(scratch), entry)
        build_declarations(npm, Path(scratch))
    for path, text in stamps.items():
        path.write_text(text, encoding="utf-8")


def build_library(npm: str, project: Path, entry: Path) -> None:
    """`NAME.d.ts` lists what is used. That becomes `NAME.js`, and the licences of its parts `NAME.json`."""
    name = entry.name.removesuffix(".d.ts")
    shutil.copy(entry, project / "vendor" / "entry.ts")
    flags = ["--bundle", "--format=esm", "--minify", "--main-fields=module,main", "--log-level=warning"]
    command = [npm, "exec", "--", "esbuild", "vendor/entry.ts", *flags, "--outfile=out.js", "--metafile=meta.json"]
    subprocess.run(command, cwd=project, check=True)
    shutil.copy(project / "out.js", VENDOR / f"{name}.js")
    inputs = json.loads((project / "meta.json").read_text(encoding="utf-8"))["outputs"]["out.js"]["inputs"]
    used = (path for path, share in inputs.items() if share["bytesInOutput"])
    folders = {found[0] for path in used if (found := re.match(r".*node_modules/(?:@[^/]+/)?[^/]+", path))}
    folders |= {f"node_modules/{package}" for package in FOLDED_IN.get(name, [])}
    licenses = {}
    for folder in map(project.joinpath, sorted(folders)):
        package = json.loads((folder / "package.json").read_text(encoding="utf-8"))
        text = next(folder.glob("LICEN[CS]E*")).read_text(encoding="utf-8")
        licenses[f"{package['name']} {package['version']}"] = text
    (VENDOR / f"{name}.json").write_text(json.dumps(licenses), encoding="utf-8")


def build_declarations(npm: str, project: Path) -> None:
    """From the library's JSDoc, so that they cannot drift from its code."""
    shutil.rmtree(DECLARATIONS, ignore_errors=True)
    flags = ["--allowJs", "--declaration", "--emitDeclarationOnly", "--noCheck", "--strict", "--module", "preserve"]
    command = [npm, "exec", "--", "tsc", "lib/tabship.js", "lib/bench.js", *flags, "--outDir", str(DECLARATIONS)]
    subprocess.run(command, cwd=project, check=True)
    # A user's project lacks that package, and no public type depends on it.
    for path in DECLARATIONS.rglob("*.d.ts"):
        text = path.read_text(encoding="utf-8").replace('typeof import("@huggingface/tokenizers")', "unknown")
        path.write_text(text, encoding="utf-8")


class BuildWithBrowserCode(build_py):  # type: ignore[misc]
    def run(self) -> None:
        fetch_browser_code()
        super().run()


setup(cmdclass={"build_py": BuildWithBrowserCode})
