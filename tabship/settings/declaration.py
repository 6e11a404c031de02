"""How a setting is declared. The command line, `tabship.toml` and the Python keywords are all made from that."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import Field, dataclass, field, fields
from functools import cache, cached_property, wraps
from typing import Any, ClassVar, NamedTuple, ParamSpec, TypeVar, dataclass_transform

from tabship.core.errors import InputError
from tabship.core.progress import SILENT, Progress
from tabship.settings.kinds import Kind, Names

Name = TypeVar("Name", bound=str)
Keywords = ParamSpec("Keywords")
Group = TypeVar("Group", bound="Settings")
Result = TypeVar("Result")


class Flag(NamedTuple):
    name: str
    kind: Kind
    help: str
    panel: str | None
    annotation: Any
    default: Any
    """`MISSING` if it must be given."""
    argument: bool
    """On the command line it has a place, and no name."""
    spelling: str

    def accepts(self, value: object, strict: bool) -> bool:
        try:
            _validator(self.annotation)(value, strict=strict or None)
        except ValueError:
            return False
        return True


@cache
def _validator(annotation: Any) -> Callable[..., object]:
    # Here, so that `--help` does not wait for it.
    from pydantic import TypeAdapter

    return TypeAdapter(annotation).validate_python


def flag_for(name: str) -> str:
    return "--" + name.replace("_", "-")


def flag(kind: Kind, help: str, default: Any = None, **more: Any) -> Any:
    """`more` may hold another `spelling`, and whatever the group itself wants to know."""
    return field(default=default, metadata={"kind": kind, "help": help, **more})


def required(kind: Kind, help: str, *, kw_only: bool, argument: bool = False) -> Any:
    """Type checkers read `kw_only` from the call, so it has no default."""
    return field(kw_only=kw_only, metadata={"kind": kind, "help": help, "argument": argument})


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(required,))
class Settings:
    """A group of settings. A command's own are the groups that it inherits from.

    A `cached_property` turns what was given into what the code needs. All are worked out at once, so that a bad value
    is refused before any work starts.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    _declared: ClassVar[dict[str, Flag]] = {}

    def __init_subclass__(cls, panel: str | None = None) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        own = (found for found in fields(cls) if found.name in cls.__annotations__ and found.metadata)
        cls._declared = {found.name: _flag_of(found, panel) for found in own}

    @classmethod
    def flags(cls) -> dict[str, Flag]:
        """The class's own first, and then each group's, in the order in which it inherits them."""
        found: dict[str, Flag] = {}
        for group in cls.__mro__:
            found |= {name: each for name, each in vars(group).get("_declared", {}).items() if name not in found}
        return found

    def __post_init__(self) -> None:
        for name, declared in self.flags().items():
            if (value := getattr(self, name)) is not declared.default and not declared.accepts(value, strict=False):
                raise InputError(f"{declared.spelling} is {value!r:.60}. Give {declared.kind.description}.")
        for name, _ in inspect.getmembers(type(self), lambda member: isinstance(member, cached_property)):
            getattr(self, name)


def _flag_of(found: Field[Any], panel: str | None) -> Flag:
    given, argument = found.metadata, found.metadata.get("argument", False)
    spelling = given.get("spelling", found.name.upper() if argument else flag_for(found.name))
    return Flag(found.name, given["kind"], given["help"], panel, found.type, found.default, argument, spelling)


class Reported(Settings):
    progress: Progress = SILENT
    """For Python callers. The command line passes its own."""


def command(settings: Callable[Keywords, Group]) -> Callable[[Callable[[Group], Result]], Callable[Keywords, Result]]:
    """Turn a function of one group into a function of that group's keywords, for type checkers and `help` too."""

    def decorate(run: Callable[[Group], Result]) -> Callable[Keywords, Result]:
        @wraps(run)
        def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
            return run(settings(*arguments, **keywords))

        returned = inspect.signature(run).return_annotation
        vars(call)["__signature__"] = inspect.signature(settings).replace(return_annotation=returned)
        return call

    return decorate


def split_names(given: Names) -> list[str]:
    """Read a list, or names with commas between them."""
    return [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]


def choose(flag: str, given: str, allowed: Sequence[Name]) -> Name:
    for name in allowed:
        if name == given.strip().lower():
            return name
    raise InputError(f"{flag} cannot be {given!r}. Choose from: {', '.join(allowed)}.")


def choose_many(flag: str, given: Names | None, allowed: Sequence[Name]) -> list[Name]:
    """None stands for all of them."""
    names = allowed if given is None else split_names(given)
    if not names:
        raise InputError(f"{flag} is empty. Choose from: {', '.join(allowed)}.")
    return list(dict.fromkeys(choose(flag, name, allowed) for name in names))
