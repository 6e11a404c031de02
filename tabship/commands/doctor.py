"""`tabship doctor`"""

import platform
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import Literal

from packaging.requirements import Requirement
from pydantic import BaseModel

from tabship.commands.settings import DoctorSettings
from tabship.core.documents import Document
from tabship.core.errors import InputError
from tabship.core.names import BROWSER_NAMES, DEFAULT_BROWSER, BrowserName
from tabship.core.version import __version__
from tabship.exporter.traced.optimum_extra import INSTALL, has_extra
from tabship.settings.declaration import command

_PACKAGES_SHOWN = ("torch", "transformers", "laya", "onnxruntime", "playwright", "huggingface_hub")


class Finding(BaseModel):
    subject: str
    status: Literal["ok", "limited", "missing"]
    """`limited` narrows what can be proved or done. `missing` stops a default `tabship build`."""
    detail: str
    remedy: str = ""


class Diagnosis(Document):
    format: str = "tabship-diagnosis"
    version: int = 1
    ready: bool
    """Nothing is missing."""
    findings: list[Finding]


@command(DoctorSettings)
def doctor(settings: DoctorSettings) -> Diagnosis:
    """Look at everything that the other commands need. It reports what is missing, and raises nothing for it."""
    system = f"{__version__}, on Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    packages = list(_packages())
    findings = [Finding(subject="tabship", status="ok", detail=system), *packages, _optimum()]
    # The rest is imported only now, since it is built on those packages.
    try:
        findings += [_runtime(), *(found for name in BROWSER_NAMES for found in _browser(name, settings)), _token()]
    except ImportError as error:
        remedy = "Mend the packages, then run `tabship doctor` again."
        findings.append(Finding(subject="Browser", status="missing", detail=f"not examined: {error}", remedy=remedy))
    return Diagnosis(ready=all(finding.status != "missing" for finding in findings), findings=findings)


def _packages() -> Iterator[Finding]:
    requirements = map(Requirement, metadata.requires("tabship") or [])
    shown = []
    for wanted in (r for r in requirements if r.marker is None or r.marker.evaluate({"extra": ""})):
        try:
            version = metadata.version(wanted.name)
        except metadata.PackageNotFoundError:
            version = None
        if version is None or not wanted.specifier.contains(version, prereleases=True):
            detail = f"{version or 'none'} is installed, and tabship needs {wanted.specifier or 'it'}"
            remedy = f'Run: {sys.executable} -m pip install "{wanted.name}{wanted.specifier}"'
            yield Finding(subject=wanted.name, status="missing", detail=detail, remedy=remedy)
        elif wanted.name in _PACKAGES_SHOWN:
            shown.append(f"{wanted.name} {version}")
    yield Finding(subject="Packages", status="ok", detail=", ".join(shown))


def _optimum() -> Finding:
    if has_extra():
        return Finding(subject="Optimum", status="ok", detail=f"optimum-onnx {metadata.version('optimum-onnx')}")
    detail = "none, which only classifiers and embedders without a direct builder need"
    return Finding(subject="Optimum", status="limited", detail=detail, remedy=INSTALL)


def _missing(subject: str, error: InputError) -> Finding:
    cause, _, remedy = str(error).rpartition(". ")
    return Finding(subject=subject, status="missing", detail=cause, remedy=remedy)


def _runtime() -> Finding:
    from tabship.bundles.site.assemble import TEMPLATE, require_runtime
    from tabship.core.files import read_json

    try:
        require_runtime()
        packages = read_json(TEMPLATE / "runtime" / "packages.json", "Install tabship again with pip.")
    except InputError as error:
        return _missing("Browser runtime", error)
    detail = ", ".join(f"{name} {package['version']}" for name, package in packages.items())
    return Finding(subject="Browser runtime", status="ok", detail=detail)


def _browser(name: BrowserName, settings: DoctorSettings) -> list[Finding]:
    """One that --browser does not name is only looked for."""
    from tabship.bundles.check.browsers import BROWSERS
    from tabship.bundles.serving.reach import Reach

    is_default, is_named = name == DEFAULT_BROWSER, name in settings.browsers
    subject = "Browser" if is_default else BROWSER_NAMES[name]
    try:
        program = BROWSERS[name].find_program()
        if not is_named:
            return [Finding(subject=subject, status="ok", detail=f"{program}, which --browser {name} starts")]
        with BROWSERS[name].launch(settings, needs_gpu=True, reach=Reach()) as opened:
            product, adapter = opened.describe(), opened.adapter
    except InputError as error:
        return [_missing(subject, error).model_copy(update={"status": "missing" if is_named else "limited"})]
    browser = Finding(subject=subject, status="ok", detail=f"{product} at {program}")
    gpu = Finding(subject="WebGPU adapter" + f" in {subject}" * (not is_default), status="limited", detail="none")
    if adapter is None:
        gpu.status, gpu.remedy = "missing" if is_default else "limited", BROWSERS[name].WITHOUT_ADAPTER
        return [browser, gpu]
    kind, fp16 = "software" if adapter.software else "hardware", "with" if adapter.fp16 else "without"
    gpu.detail = f"{adapter.name} ({kind}, {fp16} shader-f16)"
    gaps = [
        *["runs only a sample of the cases on WebGPU"] * adapter.software,
        *["cannot run fp16 arithmetic"] * (not adapter.fp16),
    ]
    if gaps:
        gpu.remedy = f"`check` works, but {' and '.join(gaps)}. A machine with a recent GPU proves more."
    else:
        gpu.status = "ok"
    return [browser, gpu]


def _token() -> Finding:
    from tabship.bundles.publish.hub import find_token
    from tabship.bundles.publish.hub_errors import LOG_IN

    try:
        found = find_token()
    except InputError as error:
        return _missing("Hub token", error).model_copy(update={"status": "limited"})
    if found:
        return Finding(subject="Hub token", status="ok", detail="found, and not tried")
    detail = "none, which only `publish` and private checkpoints need"
    return Finding(subject="Hub token", status="limited", detail=detail, remedy=LOG_IN)
