"""The base of every JSON format that tabship stores: each names itself and carries a version."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError

from tabship.core.errors import InputError
from tabship.core.files import read_json

Model = TypeVar("Model", bound=BaseModel)
_MAX_PATH_BYTES = 255
_JSON_TERMS = {
    "None": "left out",
    "False": "false",
    "True": "true",
    "a valid boolean": "true or false",
    "a valid integer": "a whole number",
    "a valid number": "a number",
    "a valid string": "text",
    "a valid list": "a list",
    "a valid dictionary": "an object",
}


def _stays_inside(name: str) -> str:
    path = PurePosixPath(name)
    if not name.isprintable() or len(name.encode()) > _MAX_PATH_BYTES:
        raise ValueError("cannot be a file's name")
    if path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name:
        raise ValueError("must be a path inside the folder")
    return name


RelativePath = Annotated[str, AfterValidator(_stays_inside)]


def _objection(message: str) -> str:
    """pydantic's message about a value, as the end of a sentence and in JSON's terms."""
    if not message.startswith("Input should be "):
        return f" ({message.removeprefix('Value error, ')})"
    wanted = re.sub(r"^Input should be |, (unable|got) .*| or instance of .*", "", message)
    return f", but must be {_JSON_TERMS.get(wanted, wanted)}"


def validate(model: type[Model], data: object, origin: str, remedy: str) -> Model:
    """Parse `data`, turning pydantic's report into one message about the first fault."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(f"{part!s:.60}" for part in fault["loc"])
        if fault["type"] == "missing":
            cause = f"`{key}` is missing"
        elif key:
            cause = f"`{key}` is {fault['input']!r:.60}{_objection(fault['msg'])}"
        elif fault["type"] == "model_type":
            cause = "expected a JSON object"
        else:
            cause = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{origin}: {cause}. {remedy}") from error


class Document(BaseModel):
    """Subclasses give `format` and `version` their defaults."""

    format: str
    version: int

    @classmethod
    def parse(cls, data: object, origin: str) -> Self:
        expected_format, newest = cls.model_fields["format"].default, cls.model_fields["version"].default
        if not isinstance(data, dict) or data.get("format") != expected_format:
            raise InputError(f"{origin} is not a {expected_format} file. Point to a folder that tabship wrote.")
        if isinstance(data.get("version"), int) and data["version"] > newest:
            raise InputError(
                f"{origin} has format version {data['version']}, but this tabship reads up to {newest}. "
                "Upgrade tabship."
            )
        return validate(cls, data, origin, "The file is damaged; write it again with tabship.")

    @classmethod
    def read(cls, path: Path, remedy: str = "Check the path.") -> Self:
        return cls.parse(read_json(path, remedy), str(path))

    def to_json(self, indent: int | None = 2) -> str:
        return json.dumps(self.model_dump(), indent=indent, ensure_ascii=False) + "\n"
