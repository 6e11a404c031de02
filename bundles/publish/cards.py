"""What tabship says in the README of a Space and of a model repository."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from tabship.bundles.notices import NOTICES_NAME
from tabship.bundles.policy import ISOLATION_HEADERS
from tabship.bundles.publish.clearance import Clearance
from tabship.bundles.publish.licenses import license_metadata
from tabship.bundles.publish.readme import Card
from tabship.bundles.site import Site, SiteModel
from tabship.parity.verdicts import Verdict

_TAGS = ("onnx", "webgpu", "tabship")
_HEADINGS = ("Run", "Verdict", "Cases", "Same top answer", "Mean Δp", "Worst Δp", "Limit on worst Δp")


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
    for model in site.models:
        verdicts = [verdict for verdict in clearance.record.verdicts if verdict.model == model.name]
        rows = [_HEADINGS, ["---"] * len(_HEADINGS), *map(_row, verdicts)]
        paragraphs += [f"## {_plain(model.name)}", _provenance(model), _table(rows)]
    paragraphs.append(
        f"Each gate of tabship {_plain(site.tabship_version)} gives the same cases to these files and to PyTorch. "
        "Δp is the largest difference between the two answers' probabilities."
    )
    return "\n\n".join(paragraphs)


def _provenance(model: SiteModel) -> str:
    source = model.source
    revision = f", revision {_plain(source.revision)}" if source.revision else ""
    return (
        f"{model.parameters:,} parameters, converted from {_plain(source.name)}{revision}. "
        f"Licence: {_plain(source.license or 'not stated by the checkpoint')}."
    )


def _row(verdict: Verdict) -> list[str]:
    status = f"{verdict.status}: {_plain(verdict.reason)}" if verdict.reason else verdict.status
    if (m := verdict.metrics) is None:
        return [verdict.label, status, *[""] * (len(_HEADINGS) - 2)]
    limit = verdict.limits.max_worst_dp
    return [
        verdict.label,
        status,
        f"{verdict.cases} of {verdict.cases_total}",
        f"{m.decisions - m.not_finite - m.changed_tops} of {m.decisions}",
        f"{m.mean_dp:.2g}",
        f"{m.worst_dp:.2g}",
        "none" if limit is None else f"{limit:g}",
    ]


def _table(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() or c == "\u200d" else " " for c in text).split())


def _plain(text: str) -> str:
    """Someone's text, which must not become Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", _one_line(text))
