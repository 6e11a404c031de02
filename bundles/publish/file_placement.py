"""Which files go to the Space and which to the model repository, and how the page finds them."""

import json
from urllib.parse import quote, urlsplit

from tabship.bundles.publish.files import File, Files, total_bytes
from tabship.bundles.site.index import SITE_NAME, Part, Site
from tabship.bundles.site.security_policy import with_policy
from tabship.core.errors import InputError
from tabship.core.manifest import MODEL_LICENSE_NAME
from tabship.core.progress import Progress

# The Hub counts superseded large files against this too.
MAX_SPACE_BYTES = 10**9
_UPDATES_WORTH_A_WARNING = 5
# Large files are redirected to hosts under these, some several labels deep, and a policy applies to redirects too.
_HUB_STORAGE = ("https://*.huggingface.co", "https://*.hf.co")


def _movable_parts(site: Site) -> list[Part]:
    """Graphs, weights and any other large file. The small ones stay, so that the page opens without a second host."""
    parts = []
    for model in site.models:
        names = {
            name for v in model.variants for name in (*v.weights, *(file for graph in v.graphs for file in graph.files))
        }
        parts += [p for name, file in model.files.items() if name in names or len(file.parts) > 1 for p in file.parts]
    return parts


def weight_files(site: Site, files: Files) -> Files:
    """What a model repository holds."""
    licenses = [path for path in files if path.rpartition("/")[2] == MODEL_LICENSE_NAME]
    return {path: files[path] for path in (*(part.path for part in _movable_parts(site)), *licenses)}


def space_files(site: Site, files: Files, endpoint: str, weights_url: str | None) -> Files:
    """What the Space holds. `weights_url` is the address of the model repository's commit, if the weights are there."""
    files = dict(files)
    if weights_url:
        # As it is stored, so that nothing but the addresses differs from what the gates judged.
        index, moved = json.loads(files[SITE_NAME].text()), {part.path for part in _movable_parts(site)}
        for part in (part for model in index["models"] for file in model["files"].values() for part in file["parts"]):
            if part["path"] in moved:
                part["url"] = f"{weights_url}/{quote(part['path'])}"
                files.pop(part["path"], None)
        files[SITE_NAME] = File.of_text(json.dumps(index, indent=2, ensure_ascii=False) + "\n")
    # Also without a model repository, since a Space sends its own large files from the Hub's storage.
    for page in (name for name in site.code if name.endswith(".html")):
        files[page] = File.of_text(with_policy(files[page].text(), hub_origins(endpoint)))
    return files


def hub_origins(endpoint: str) -> list[str]:
    """A Hub on a port of its own may keep its storage on another."""
    address = urlsplit(endpoint)
    return [f"{address.scheme}://{address.hostname}{':*' if address.port else ''}", *_HUB_STORAGE]


def require_room(site: Site, files: Files, has_model_repo: bool, progress: Progress) -> None:
    weight_bytes = total_bytes(weight_files(site, files))
    size = total_bytes(files) - weight_bytes * has_model_repo
    if size > MAX_SPACE_BYTES:
        remedy = "Take out the largest files." if has_model_repo else "Move the weights out with --model-repo."
        raise InputError(f"The site has {size / 1e6:,.0f} MB, and a Space holds {MAX_SPACE_BYTES / 1e6:,.0f}. {remedy}")
    if not has_model_repo and (updates := (MAX_SPACE_BYTES - size) // weight_bytes) < _UPDATES_WORTH_A_WARNING:
        progress.warn(
            f"A Space holds {MAX_SPACE_BYTES / 1e6:,.0f} MB with its history, so these weights can be replaced at most "
            f"{updates} time{'s' * (updates != 1)}. --model-repo has no such limit."
        )
