"""The licences of everything that a site redistributes."""

import json
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

from tabship.bundles.site.index import Site
from tabship.core.output import write_text

NOTICES_NAME = "THIRD_PARTY_NOTICES.txt"
_PACKAGES = ("@huggingface/tokenizers", "onnxruntime-web")


def _installed_text(package: str, file_name: str) -> str:
    (found, *_) = (path for path in distribution(package).files or [] if path.name == file_name)
    return found.read_text(encoding="utf-8")


def write_notices(folder: Path, site: Site, template: Path, libraries: Mapping[str, str]) -> None:
    """`libraries` holds the licences of those that the apps use, by heading."""
    runtime = template / "runtime"
    packages = json.loads((runtime / "packages.json").read_text(encoding="utf-8"))
    sections = {
        f"The model {model.name}": (
            f"Converted to ONNX from {model.source.name}, revision {model.source.revision or 'unknown'}.\n"
            f"Licence: {model.source.license or 'not stated by the checkpoint'}.\n"
            "If the checkpoint came with a licence file, it is MODEL_LICENSE.txt beside the model's files."
        )
        for model in site.models
    }
    tokenizers, onnxruntime = (f"{name} {packages[name]['version']}" for name in _PACKAGES)
    sections |= {
        f"tabship (index.html, lib/, playground/, ui/{', apps/' * bool(site.apps)})": _installed_text(
            "tabship", "LICENSE"
        ),
        f"{tokenizers} (runtime/)": (runtime / "LICENSE").read_text(encoding="utf-8"),
        # The npm package has no licence file. The Python package is built from the same sources, and has both texts.
        f"{onnxruntime} (runtime/)": _installed_text("onnxruntime", "LICENSE"),
        "Components of ONNX Runtime": _installed_text("onnxruntime", "ThirdPartyNotices.txt"),
        **libraries,
    }
    text = "\n\n".join(f"{'=' * 100}\n{heading}\n{'=' * 100}\n\n{body.strip()}" for heading, body in sections.items())
    write_text(folder / NOTICES_NAME, text + "\n")
