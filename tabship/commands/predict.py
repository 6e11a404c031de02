"""`tabship predict`"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.browsers.interface import PageFailure
from tabship.bundles.check.page import open_page
from tabship.bundles.serving.location import open_location
from tabship.commands.settings import PredictSettings
from tabship.commands.stored_model import InSite, open_stored
from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.names import Backend
from tabship.core.output import require_outside_sites
from tabship.core.run import Run
from tabship.exporter.families.loaded import plain
from tabship.exporter.families.protocol import Answer
from tabship.settings.declaration import choose, command


@command(PredictSettings)
def predict(settings: PredictSettings) -> Iterator[dict[str, Any]]:
    """Yield the result for each case, from an export or a site. It computes in fp32, and needs no checkpoint.

    `cases` is a file, or a list of what the lines of a JSON Lines file would hold.
    """
    folder, progress, file = Path(settings.folder), settings.progress, _cases(settings)
    chosen: Backend = choose("--backend", settings.backend, get_args(Backend))
    if len(settings.browsers) > 1 or (settings.weights and len(settings.weight_forms) > 1):
        raise InputError("`predict` takes one path. Give --browser and --weights one value each.")

    try:
        with ExitStack() as stack:
            stored = open_stored(stack, folder, settings.precision, settings.model)
            if not isinstance(stored, InSite) and chosen != "cpu":
                raise InputError(f"{folder} is not a site, which {chosen} needs. Run `tabship bundle` first.")
            # The whole file first, so that a malformed case is found before any result is printed.
            progress.note(file.reading(stored.model.read_cases).sentence)
            in_page = isinstance(stored, InSite) and chosen != "cpu" and _in_page(stack, stored, settings, chosen)
            answer = in_page or stored.answerer(settings.weight_forms[0])
            for case in stored.model.read_cases(file):
                if (result := answer(case).result) is None:
                    raise InputError(f"The model gives NaN on {case.name}. Run `tabship parity` on its export.")
                yield result
    except PageFailure as failure:
        raise InputError(f"{folder} on {chosen}: {failure}") from failure


def _cases(settings: PredictSettings) -> CasesFile:
    if isinstance(settings.cases, str | os.PathLike):
        require_outside_sites(Path(settings.cases))
        file = settings.cases_file(settings.cases)
    else:
        file = settings.cases_file("cases")
        file = file and replace(file, listed=plain(list(settings.cases), "`cases`"))
    assert file is not None
    return file


def _in_page(stack: ExitStack, stored: InSite, settings: PredictSettings, backend: Backend) -> Answer:
    folder, entry, held = stored.folder, stored.entry, settings.weight_forms[0]
    own = [
        path for path in entry.paths if (path.variant, path.compute, path.weights) == (stored.precision, "fp32", held)
    ]
    if not own:
        raise InputError(f"{folder} has no {held} graph for {stored.precision}. `tabship inspect` lists what it has.")
    if (path := next((p for p in own if p.backend == backend and p.engine in settings.engines), None)) is None:
        raise InputError(f"{folder} has no path with these flags. `tabship inspect` lists those that it has.")
    run, opened = Run(**path.path._asdict(), model=entry.name), stack.enter_context(open_location(folder))
    browser = stack.enter_context(BROWSERS[settings.browsers[0]].launch(settings, backend == "webgpu", opened.reach))
    return stack.enter_context(open_page(browser, opened.url, run, settings.timeout)).answer
