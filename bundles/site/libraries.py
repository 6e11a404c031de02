"""The third-party libraries in a site's `vendor/`, which it holds only if an app or a model needs them."""

import shutil
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from tabship.core.files import read_json, require_file
from tabship.core.output import write_text

VENDOR_FOLDER = Path(str(files("tabship.web_template"))) / "vendor"


def add_libraries(folder: Path, libraries: Iterable[str]) -> list[str]:
    """Give the names of the files written."""
    names = [f"vendor/{library}.js" for library in libraries]
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(require_file(VENDOR_FOLDER.parent / name, "Install tabship again with pip."), folder / name)
    if names:
        # Without it, Node would take them for CommonJS.
        write_text(folder / "vendor" / "package.json", '{"type": "module"}')
    return names


def library_notices(libraries: Iterable[str]) -> dict[str, str]:
    """Licence texts, by heading."""
    return {
        f"{package} (vendor/{library}.js)": text
        for library in libraries
        for package, text in read_json(VENDOR_FOLDER / f"{library}.json").items()
    }
