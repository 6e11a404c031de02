"""`tabship build`"""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from tabship.bundles.check.browsers import BROWSERS
from tabship.bundles.check.gate import BrowserGate
from tabship.bundles.check.kept_passes import KeptPasses
from tabship.bundles.serving.location import open_location
from tabship.bundles.site.record import has_failed
from tabship.bundles.site.tokenizer_support import require_supported
from tabship.commands.apps import require_models
from tabship.commands.bundle import SiteDraft
from tabship.commands.export import recipe_for
from tabship.commands.opened_export import OpenedExport
from tabship.commands.report_files import ReportFiles, write_every_format
from tabship.commands.settings import BuildSettings
from tabship.commands.work_folder import choose_work, holding_work
from tabship.core.errors import InputError, NothingFits
from tabship.core.files import require_file
from tabship.core.manifest import TOKENIZER_NAME, Export
from tabship.core.output import require_outside_sites, require_replaceable, staged_folder, write_text
from tabship.exporter.families.protocol import Family
from tabship.exporter.families.registry import family_named
from tabship.parity.cpu_gate import forget_private_cases
from tabship.parity.gate import run_gate
from tabship.parity.verdicts.baseline import Baseline
from tabship.parity.verdicts.verdict import Report
from tabship.settings.declaration import command


@dataclass(frozen=True)
class Build:
    export: Export
    parity: Report
    check: Report | None
    """None when parity failed."""
    site: Path | None
    """`out` if the build passed, a folder under `work` if the browser check failed, and None if parity did."""
    work: Path

    @property
    def passed(self) -> bool:
        return self.check is not None and self.check.passed

    @property
    def report(self) -> Report:
        """Both gates in one."""
        verdicts = self.parity.verdicts + (self.check.verdicts if self.check else [])
        return (self.check or self.parity).model_copy(update={"stage": "build", "verdicts": verdicts})


class _Rejected(Exception):
    """Leaves the staging block, so that a site that failed does not replace the last good one."""


@command(BuildSettings)
def build(settings: BuildSettings) -> Build:
    """Export, gate, bundle and check. `out` changes only if every gate passes.

    The exports, PyTorch's answers, both gates' passes and the apps' recordings are kept from an earlier build in `work`
    where nothing that they depend on has changed.
    """
    out, progress, files = Path(settings.out), settings.progress, ReportFiles(settings, site=Path(settings.out))
    work = _checked_paths(settings, out)
    draft = SiteDraft(settings, out)
    recipe = recipe_for(settings, work / "export")
    recipe = replace(recipe, vet_assets=partial(_vet_assets, settings, recipe.located.family))
    require_models(draft.apps, [recipe.located.family.name])
    for name in settings.browsers:
        BROWSERS[name].find_program()

    with holding_work(work, out, progress):
        try:
            opened = OpenedExport(recipe.write_unless_current(work / "export", progress), None, progress)
        except NothingFits:
            # They would say that this failed build had passed.
            shutil.rmtree(work / "reports", ignore_errors=True)
            raise
        draft.add_models([opened], work / "embedder")
        result = _gate_and_bundle(settings, opened, draft, files.baseline, work)
        _keep_reports(result)
    files.write(result.report)
    return result


def _checked_paths(settings: BuildSettings, out: Path) -> Path:
    """Gives the work folder."""
    for path in filter(None, (settings.cases, settings.calibration_file)):
        require_outside_sites(Path(path), out)
    require_replaceable(out, "site")
    work, baseline = choose_work(settings.work, out, settings.progress), settings.baseline
    if baseline and Path(baseline).resolve().is_relative_to(work.resolve()):
        raise InputError(f"--baseline {baseline} is in {work}, where this build would replace it. Copy it elsewhere.")
    settings.require_rows_for_questions(settings.cases, settings.examples, settings.calibration_file)
    settings.require_labels(bool(settings.cases))
    for path in filter(None, (settings.cases, settings.examples, settings.questions)):
        require_file(Path(path))
    return work


def _vet_assets(settings: BuildSettings, family: Family, assets: Path) -> None:
    if (assets / TOKENIZER_NAME).exists():
        require_supported(assets / TOKENIZER_NAME, f"The {TOKENIZER_NAME} of {settings.source}")
    model = cache(lambda: family.open_model(assets))
    for file in filter(None, map(settings.cases_file, (settings.cases, settings.examples))):
        file.reading(model().read_cases)


def _gate_and_bundle(
    settings: BuildSettings, opened: OpenedExport, draft: SiteDraft, baseline: Baseline | None, work: Path
) -> Build:
    out, rejected, examples = Path(settings.out), work / "rejected-site", settings.cases_file(settings.examples)
    # Every set of answers now, while PyTorch is loaded anyway.
    private = opened.private_answers(cases) if (cases := settings.cases_file(settings.cases)) else None
    if not private:
        # Cases that were taken out of the project must not live on in a cached work folder.
        forget_private_cases(opened.export)
    opened.example_answers(examples)
    builtin = opened.builtin_answers()
    parity = opened.gate(private or builtin, settings, baseline, reuse=True)
    shutil.rmtree(rejected, ignore_errors=True)
    if not parity.passed:
        explained = opened.explained(parity, private or builtin) if settings.explain else parity
        return Build(opened.export, explained, None, None, work)

    write_site, kept = draft.gather([examples]), KeptPasses(opened.stages, has_failed(out))
    with suppress(_Rejected), staged_folder(out, "site") as folder:
        write_site(folder, True)
        with open_location(folder) as site:
            gate = BrowserGate(site, family_named, settings, settings.progress, private, kept=kept)
            checked = run_gate(gate, baseline)
        if not checked.passed:
            with staged_folder(rejected, "site") as copy:
                shutil.copytree(folder, copy, dirs_exist_ok=True)
            raise _Rejected
    return Build(opened.export, parity, checked, out if checked.passed else rejected, work)


def _keep_reports(result: Build) -> None:
    with staged_folder(result.work / "reports", "reports") as folder:
        for report in filter(None, (result.parity, result.check)):
            write_text(folder / f"{report.stage}.json", report.to_json())
        write_every_format(folder, result.report)
