"""What tabship says in the README of a Space and of a model repository."""

import re
from typing import Any

from tabship.bundles.publish.gate_status import Clearance
from tabship.bundles.publish.licenses import license_metadata
from tabship.bundles.publish.readme import Card
from tabship.bundles.site.index import Site, SiteModel
from tabship.bundles.site.notices import NOTICES_NAME
from tabship.bundles.site.security_policy import ISOLATION_HEADERS
from tabship.core.limits import Limits
from tabship.parity.compare.metrics import VALUES, Metrics
from tabship.parity.reports import tables, wording
from tabship.parity.reports.numbers import format_cosine
from tabship.parity.verdicts.verdict import Verdict

_TAGS = ("onnx", "webgpu", "tabship")


def space_card(site: Site, clearance: Clearance, model_repo: str | None) -> Card:
    proposed: dict[str, Any] = {
        "emoji": "🚢",
        "colorFrom": "blue",
        "colorTo": "indigo",
        "short_description": "A model that runs in your browser tab",
        **license_metadata(site.license),
        **({"models": [model_repo]} if model_repo else {}),
        "tags": list(_TAGS),
    }
    required = {
        "title": _one_line(site.title),
        "sdk": "static",
        "app_file": "index.html",
        "app_build_command": None,
        "custom_headers": dict(ISOLATION_HEADERS),
    }
    introduction = f"The model runs in the visitor's browser. The licences of its parts are in `{NOTICES_NAME}`."
    if model_repo:
        introduction += f" The page loads its weights from `{model_repo}`."
    if site.apps:
        introduction += f" Its apps: {_plain(', '.join(app.title for app in site.apps))}."
    return Card(_text(site, clearance, introduction), proposed, required)


def model_card(site: Site, clearance: Clearance, model_repo: str) -> Card:
    sources = [model.source for model in site.models]
    # Only a checkpoint from the Hub has a revision. A snapshot given by its folder is named after that revision.
    hub_ids = {"/".join(s.name.split("/")[:2]) for s in sources if s.revision and not s.name.startswith(s.revision)}
    bases = sorted(hub_ids - {model_repo})
    proposed: dict[str, Any] = {
        **license_metadata(", ".join(dict.fromkeys(source.license for source in sources if source.license))),
        **({"base_model": bases} if bases else {}),
        "tags": list(_TAGS),
    }
    introduction = (
        "ONNX graphs and weights for a page that runs in the browser. A file in `parts/` is a slice of a larger one. "
        "The page addresses these files by commit, so squashing the history or making it private breaks the page."
    )
    return Card(_text(site, clearance, introduction), proposed)


def _text(site: Site, clearance: Clearance, introduction: str) -> str:
    paragraphs = [f"# {_plain(site.title)}", introduction]
    if clearance.objections:
        paragraphs.append(f"**Published although {_plain('; '.join(clearance.objections))}.**")
    if samples := clearance.record.samples:
        runs = (f"{verdict.label} of {verdict.model}, {wording.describe_sample(verdict)}" for verdict in samples)
        paragraphs.append(f"**Not every case ran in a browser: {_plain('; '.join(runs))}.**")
    for model in site.models:
        verdicts = [verdict for verdict in clearance.record.verdicts if verdict.model == model.name]
        paragraphs += [f"## {_plain(model.name)}", _provenance(model), _table([*map(_row, verdicts)])]
    gates = f"Each gate of tabship {_plain(site.tabship_version)} gives the same cases to these files and to PyTorch."
    paragraphs.append(" ".join([gates, *tables.meanings(clearance.record.verdicts)]))
    return "\n\n".join(paragraphs)


def _provenance(model: SiteModel) -> str:
    source = model.source
    revision = f", revision {_plain(source.revision)}" if source.revision else ""
    return (
        f"{model.parameters:,} parameters, converted from {_plain(source.name)}{revision}. "
        f"Licence: {_plain(source.license or 'not stated by the checkpoint')}."
    )


def _row(verdict: Verdict) -> dict[str, str]:
    status = f"{verdict.status}: {_plain(verdict.reason)}" if verdict.reason else verdict.status
    row = {"Run": verdict.label, "Verdict": status}
    if verdict.metrics:
        cases = f"{'sampled ' * verdict.sampled}{verdict.cases} of {verdict.cases_total}"
        row |= {"Cases": cases, **_figures(verdict.metrics, verdict.limits)}
    return row


def _figures(m: Metrics, limits: Limits) -> dict[str, str]:
    if m.not_finite == m.decisions:
        return {}
    if embeddings := m.embeddings:
        return {
            "Same nearest neighbour": f"{embeddings.same_nearest} of {embeddings.ranked}",
            "Mean cosine": format_cosine(embeddings.mean_cosine),
            "Worst cosine": format_cosine(embeddings.worst_cosine),
            "Limit on worst cosine": _limit(limits.min_cosine),
        }
    if m.values:
        return {
            "Mean Δvalue": f"{m.values.mean_diff:.2g}",
            "Worst Δvalue": f"{m.values.worst_diff:.2g}",
            "Relative error": f"{m.relative_errors[VALUES]:.2g}",
            "Limit on relative error": _limit(limits.max_relative_error),
        }
    return {
        "Same top answer": f"{m.decisions - m.not_finite - m.changed_tops} of {m.decisions}",
        "Mean Δp": f"{m.mean_dp:.2g}",
        "Worst Δp": f"{m.worst_dp:.2g}",
        "Limit on worst Δp": _limit(limits.max_worst_dp),
    }


def _limit(limit: float | None) -> str:
    return "none" if limit is None else f"{limit:.12g}"


def _table(rows: list[dict[str, str]]) -> str:
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, ["---"] * len(headings), *([row.get(heading, "") for heading in headings] for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() or c == "\u200d" else " " for c in text).split())


def _plain(text: str) -> str:
    """Someone's text, which must not become Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", _one_line(text))
