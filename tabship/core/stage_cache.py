"""What each finished stage was made from, so that it need not run again while that stays the same."""

from collections.abc import Callable
from functools import cache
from importlib import metadata, resources
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.files import sha256_of_file, sha256_of_json
from tabship.core.output import write_text

_OWN_PACKAGES = ("bundles", "commands", "core", "exporter", "parity", "settings")
_LIBRARIES = ("laya", "numpy", "onnx", "onnx-ir", "onnxruntime", "tokenizers", "torch", "transformers")
_CASE_READERS = ("openpyxl", "pyarrow")
_EXTRA_LIBRARIES = ("onnxconverter-common", "optimum", "optimum-onnx")

Result = TypeVar("Result", bound=BaseModel)


class _Finished(BaseModel):
    inputs_sha256: str
    result: dict[str, Any]


class _StagesFile(Document):
    format: str = "tabship-stages"
    version: int = 1
    toolchain_sha256: str
    stages: dict[str, _Finished]


@cache
def _toolchain_sha256() -> str:
    """The source itself, since two installations from git can differ under one version number."""
    folders = [Path(str(resources.files(f"tabship.{package}"))) for package in _OWN_PACKAGES]
    sources = [path for folder in folders for path in sorted(folder.rglob("*")) if path.suffix in (".py", ".json")]
    names = (*_LIBRARIES, *_CASE_READERS, *_EXTRA_LIBRARIES)
    versions = [found.version for name in names for found in metadata.distributions(name=name)]
    return sha256_of_json([*map(sha256_of_file, sources), *versions])


class Stages:
    """Kept in an export's gate folder. Losing it only costs time."""

    def __init__(self, gate_folder: Path) -> None:
        self._path = gate_folder / "stages.json"

    def recall(self, stage: str, inputs: object, kind: type[Result]) -> Result | None:
        """What `record` was given for these same inputs, under this same tabship and its libraries."""
        finished = self._read().get(stage)
        if finished is None or finished.inputs_sha256 != sha256_of_json(inputs):
            return None
        return kind.model_validate(finished.result)

    def record(self, stage: str, inputs: object, result: BaseModel) -> None:
        self._write(self._read() | {stage: _Finished(inputs_sha256=sha256_of_json(inputs), result=result.model_dump())})

    def forget(self, *stages: str) -> None:
        self._write({stage: finished for stage, finished in self._read().items() if stage not in stages})

    def has_run(self, stage: str) -> bool:
        """On any inputs, under this same tabship and its libraries."""
        return stage in self._read()

    def once(self, stage: str, inputs: object, kind: type[Result], run: Callable[[], Result]) -> Result:
        if (result := self.recall(stage, inputs, kind)) is None:
            self.record(stage, inputs, result := run())
        return result

    def _write(self, stages: dict[str, _Finished]) -> None:
        write_text(self._path, _StagesFile(toolchain_sha256=_toolchain_sha256(), stages=stages).to_json(indent=None))

    def _read(self) -> dict[str, _Finished]:
        try:
            stored = _StagesFile.read(self._path)
        except InputError:
            return {}
        return stored.stages if stored.toolchain_sha256 == _toolchain_sha256() else {}
