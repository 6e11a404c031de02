"""A command's flags, made from its settings."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tabship.settings.declaration import Flag, Settings
from tabship.settings.kinds import BUILTIN, SWITCH

Given = dict[str, Any]
"""The flags that were typed, by keyword. The settings themselves supply the defaults."""
JsonOutput = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show every verdict, with its figures and worst cases.")]


class Command(TyperCommand):
    """Lets `--calibrate` stand alone. Typer has no flag whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            f"{word}={BUILTIN}" if word == "--calibrate" and following.startswith("-") else word
            for word, following in pairwise([*args, "-"])
        ]
        return super().parse_args(ctx, filled)


def with_flags(settings: type[Settings], required: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """The function's first parameter gets the `Given` flags. Its others are options of the command line alone."""
    flags = settings.flags()

    def decorate(run: Callable[..., None]) -> Callable[..., None]:
        def invoke(context: typer.Context, **values: Any) -> None:
            sources = {name: context.get_parameter_source(name) for name in flags}
            given = {name: values[name] for name, source in sources.items() if source and source.name == "COMMANDLINE"}
            run(given, **{name: value for name, value in values.items() if name not in flags})

        context, *_ = inspect.signature(invoke).parameters.values()
        _, *own = inspect.signature(run).parameters.values()
        parameters = [context, *(_parameter(flag, required) for flag in flags.values())]
        parameters += [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
        vars(invoke)["__signature__"] = inspect.Signature(parameters)
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        invoke.__name__, invoke.__doc__ = run.__name__, run.__doc__
        return invoke

    return decorate


def _parameter(flag: Flag, required: bool) -> inspect.Parameter:
    kind = flag.kind
    if flag.argument:
        shown = typer.Argument(help=flag.help)
    else:
        # A switch that is off by default has no --no- form.
        names = [] if kind is SWITCH and flag.default is not False else [flag.spelling]
        parser = _parser(kind.parse) if kind.parse else None
        shown = typer.Option(*names, help=flag.help, rich_help_panel=flag.panel, metavar=kind.metavar, parser=parser)
    absent = inspect.Parameter.empty if required else None
    default = absent if flag.default is MISSING else flag.default
    annotation = Annotated[kind.typed_as, shown]  # type: ignore[name-defined]
    return inspect.Parameter(flag.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _parser(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:
            raise typer.BadParameter(f"{text!r} is neither a number nor a list such as int8=0.4,fp16=0.05") from error

    return read
