"""The third-party libraries in a site's `vendor/`, which it holds only if an app or a model needs them."""

import shutil
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path

from tabship.core.files import read_json, require_file
from tabship.core.output import write_text

VENDOR_FOLDER = Path(str(files("tabship.web_template"))) / "vendor"


def copy_library(library: str, target: Path) -> None:
    target.parent.mkdir(exist_ok=True)
    shutil.copyfile(require_file(VENDOR_FOLDER / f"{library}.js", "Install tabship again with pip."), target)


def add_libraries(folder: Path, libraries: Iterable[str]) -> dict[str, str]:
    """Give the name of the file that was written for each."""
    names = {library: f"vendor/{library}.js" for library in libraries}
    for library, name in names.items():
        copy_library(library, folder / name)
    if names:
        # Without it, Node would take them for CommonJS.
        write_text(folder / "vendor" / "package.json", '{"type": "module"}')
    return names


def library_notices(name_by_library: Mapping[str, str]) -> dict[str, str]:
    """Licence texts, by heading."""
    return {
        f"{package} ({name})": text
        for library, name in name_by_library.items()
        for package, text in read_json(VENDOR_FOLDER / f"{library}.json").items()
    }
