"""A site's `verdicts.json`: every path, as passed, failed or not run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from tabship.bundles.site.index import SITE_NAME, VERDICTS_NAME, Site, SiteModel, open_site
from tabship.core.errors import InputError
from tabship.core.manifest import pick_variant
from tabship.core.names import BROWSER_BACKENDS, DEFAULT_BROWSER, Backend, BrowserName
from tabship.core.output import write_text
from tabship.core.run import ExecutionPath
from tabship.parity.verdicts.verdict import Report, Verdict

Hashes = Mapping[str, str]


def unjudged(model: SiteModel, browser: BrowserName | None) -> Iterator[Verdict]:
    """A blank verdict for each path in `browser`. Without one, for each graph that the CPU's gate runs."""
    on_cpu = (
        ExecutionPath(variant=variant.precision, compute=graph.compute, backend="cpu")
        for variant in model.variants
        for graph in variant.graphs
        if graph.weights == "packed"
    )
    naming = {path: f" --{setting} {getattr(path, setting)}" for path, setting in model.spare_paths().items()}
    for path in model.paths if browser else on_cpu:
        variant = pick_variant(model.variants, path.variant)
        command = "check" + naming.get(path.path, "") if browser else "parity"
        yield Verdict(
            **path.path._asdict(),
            model=model.name,
            browser=browser,
            family=model.family,
            reference=variant.reference,
            download_bytes=variant.download_bytes(model.assets, lambda name: model.files[name].download_bytes),
            reason=f"`tabship {command}` has not run it",
            limits=model.limits[variant.precision],
        )


def variants_without_a_pass(
    site: Site, verdicts: list[Verdict], backends: Iterable[Backend], every_case: bool = False
) -> list[str]:
    """Variants whose whole model has passed on none of `backends`. A sample counts only if it was asked for."""
    passed = {
        (v.model, v.variant)
        for v in verdicts
        if v.backend in backends and (v.is_whole_pass if every_case else v.is_accepted_pass)
    }
    return [
        f"{variant.precision} of {model.name}"
        for model in site.models
        for variant in model.variants
        if (model.name, variant.precision) not in passed
    ]


def unproven_variants(site: Site, record: list[Verdict]) -> list[str]:
    """A pass on someone's device is not enough, since no tokenizer was compared there and no app walked."""
    return variants_without_a_pass(site, [verdict for verdict in record if not verdict.device], BROWSER_BACKENDS)


def changed_files(site: Site, recorded: Hashes, judged: Hashes) -> list[str]:
    """The files that are not those of a record."""
    # Version 1 records hold no hashes of these.
    unrecorded = set() if SITE_NAME in recorded else {SITE_NAME, *site.references}
    return sorted(name for name in {*judged, *recorded} - unrecorded if judged.get(name) != recorded.get(name))


def edited_references(site: Site, recorded: Hashes, judged: Hashes) -> list[str]:
    """A check cannot vouch for PyTorch's answers, since it takes them on trust. Only `bundle` can."""
    return [name for name in site.references if recorded.get(name, judged[name]) != judged[name]]


def write_record(
    folder: Path, site: Site, verdicts: Iterable[Verdict], problems: Sequence[str] = (), files: Hashes | None = None
) -> Report:
    """Cases are not named, since they may be the user's own."""
    blanks = [v for model in site.models for browser in (None, DEFAULT_BROWSER) for v in unjudged(model, browser)]
    given = [verdict.public() for verdict in verdicts]
    keys = dict.fromkeys(verdict.key for verdict in (*blanks, *given))
    record = [v for key in keys for v in [v for v in given if v.key == key] or [v for v in blanks if v.key == key]]
    failed = bool(problems) or any(verdict.status == "failed" for verdict in record)
    passed = not failed and not unproven_variants(site, record)
    files = dict(files or site.judged_files(folder.joinpath))
    report = Report(stage="site", passed=passed, problems=list(problems), verdicts=record, files=files)
    # A version 1 site's library refuses a later number, and ignores the keys that it does not know.
    report.version = min(report.version, site.version)
    write_text(folder / VERDICTS_NAME, report.to_json())
    return report


def merged(site: Site, earlier: Report, judged: Hashes, fresh: Iterable[Verdict]) -> list[Verdict]:
    """A pass holds only for the bytes that earned it. A failure holds until the cases that showed it pass."""
    changed = changed_files(site, earlier.files, judged)
    record = [
        v
        for v in earlier.verdicts
        if v.status == "failed" or not changed or (v.backend == "cpu" and not _of_model(changed, v.model))
    ]
    for verdict in fresh:
        if verdict.backend == "webgpu" and verdict.adapter is None:
            # That fails the command, but it is the machine's fault, and says nothing about the site.
            verdict = verdict.skipped(verdict.reason)
        record = [old for old in record if not _supersedes(verdict, old)]
        if not any(old.key == verdict.key and not _stands_beside(verdict, old) for old in record):
            record.append(verdict)
    return record


def standing_failures(folder: Path, site: Site, on_cpu: Sequence[Verdict]) -> list[Verdict]:
    """The failures in the site at `folder` that are about variants which `site` holds byte for byte.

    Of the CPU's, those on private cases stand, unless `on_cpu` has a newer verdict on the same.
    """
    try:
        old = open_site(folder)
    except InputError:
        return []
    names = {
        (was.name, precision): now.name
        for was in old.models
        for now in site.models
        for precision, _ in _variant_hashes(was) & _variant_hashes(now)
    }
    failures = (
        v.model_copy(update={"model": names[v.model, v.variant]})
        for v in _record_in(folder).verdicts
        if v.status == "failed" and (v.model, v.variant) in names and (v.backend != "cpu" or v.private)
    )
    # One on a path that the site no longer has could never be cleared.
    paths = {(model.name, path.path) for model in site.models for path in (*model.paths, *unjudged(model, None))}
    return [v for v in failures if (v.model, v.path) in paths and not any(_supersedes(new, v) for new in on_cpu)]


def _record_in(folder: Path) -> Report:
    """An empty one, if there is none to read."""
    try:
        return Report.read(folder / VERDICTS_NAME)
    except InputError:
        return Report(stage="site", passed=False, verdicts=[], files={})


def has_failed(folder: Path) -> bool:
    record = _record_in(folder)
    return bool(record.problems) or any(verdict.status == "failed" for verdict in record.verdicts)


def device_passes(folder: Path, files: Hashes) -> list[Verdict]:
    """Those in the site at `folder`, if they are about these very `files`. No command can earn them again."""
    record = _record_in(folder)
    return [v for v in record.verdicts if v.device and v.status == "passed" and record.files == files]


def _variant_hashes(model: SiteModel) -> set[tuple[str, tuple[str, ...]]]:
    """Each precision, with the hashes of its first graph, its weights and what all variants share."""
    files = {v.precision: (*model.assets, v.graphs[0].file, *v.weights) for v in model.variants}
    return {(precision, tuple(model.files[name].sha256 for name in names)) for precision, names in files.items()}


def _of_model(files: list[str], model: str) -> bool:
    return any(name.startswith(f"{model}:") for name in files)


def _are_same_cases(a: Verdict, b: Verdict) -> bool:
    same_tag = a.cases_tag == b.cases_tag or None in (a.cases_tag, b.cases_tag)
    return same_tag and (a.private, a.cases_total) == (b.private, b.cases_total)


def _order_of(verdict: Verdict) -> str:
    return "shortest first" if verdict.shortest_first else "as given" if verdict.budget_s is None else "seeded"


def _covers(fresh: Verdict, old: Verdict) -> bool:
    """Whether `fresh` ran every case that `old` did."""
    same_order = _order_of(fresh) == _order_of(old)
    return _are_same_cases(fresh, old) and (
        fresh.cases == fresh.cases_total or (same_order and fresh.cases >= old.cases)
    )


def _supersedes(fresh: Verdict, old: Verdict) -> bool:
    if old.key != fresh.key:
        return False
    if old.status == "failed":
        # Software cannot show that a GPU's fault is gone.
        same_kind = old.software_adapter or not fresh.software_adapter
        return fresh.status != "not run" and same_kind and _covers(fresh, old)
    if old.status == "passed" and fresh.status != "failed":
        return fresh.status == "passed" and (fresh.is_whole_pass or not old.is_whole_pass)
    return True


def _stands_beside(fresh: Verdict, old: Verdict) -> bool:
    """One graph may have failed on several sets of cases, and each failure stands by itself."""
    return fresh.status == "failed" and not _covers(old, fresh)
