"""The words and tables for two releases side by side, which the terminal and every report share."""

from collections.abc import Iterator

from tabship.core.names import BACKEND_NAMES
from tabship.core.sizes import format_size
from tabship.parity.compare.accuracy import by_class
from tabship.parity.release.changes import Movement, Release, ReturnVisit, Side
from tabship.parity.reports import wording
from tabship.parity.reports.numbers import format_cosine
from tabship.parity.reports.tables import Table

_CLASSES_NAMED = 12


def title(release: Release) -> str:
    return f"{wording.short(release.old.folder)} → {wording.short(release.new.folder)}"


def headline(release: Release) -> str:
    flipped, cases = sum(release.effects.values()), f"{release.cases:,} cases"
    if release.movement and not flipped:
        return f"{title(release)}, on {cases}."
    return f"{title(release)} changes the answer to {flipped:,} of {cases}."


def topics(release: Release) -> dict[str, list[str]]:
    old, new, rankings = release.old, release.new, release.rankings
    sizes = " → ".join(f"{format_size(side.download_bytes)} in {side.variant}" for side in (old, new))
    return {
        "Accuracy": [*_accuracy(release)],
        "Labels": [*_classes(release)],
        "Moved": [
            *([_movement(release.movement)] if release.movement else []),
            *([f"another order in {rankings.reordered:,} of {rankings.queries:,} queries"] if rankings else []),
        ],
        "Confidence": [wording.describe_crossings(release.crossings)] if release.crossings else [],
        "Download": [f"{sizes}, without the runtime"],
        "Return visit": [*map(_return_visit, release.return_visits)],
        "Not checked": [
            *["accuracy, since the cases have no labels for both releases"] * (release.accuracy is None),
            "PyTorch and any browser; both releases ran on the CPU",
        ],
    }


def _accuracy(release: Release) -> Iterator[str]:
    if (change := release.accuracy) and (labelled := release.new.labelled):
        effects = ", ".join(f"{release.effects.get(effect, 0):,} {effect}" for effect in ("broken", "fixed"))
        labels = f"{labelled.labels + labelled.left_out:,} labels"
        yield f"{change.before:.1%} → {change.after:.1%} on {labels}; of the cases that flipped, {effects}"
    for name, side in (("old", release.old), ("new", release.new)):
        if side.labelled and side.labelled.left_out:
            yield f"labels that the {name} release has no option for, which count as wrong: {side.labelled.left_out:,}"


def _classes(release: Release) -> Iterator[str]:
    old, new = release.old.classes, release.new.classes
    moves = [f"{was} → {now}" for was, now in zip(old, new, strict=False) if was != now]
    changes = {
        "added": [name for name in new if name not in old],
        "removed": [name for name in old if name not in new],
        "the same names in another order": moves if sorted(old) == sorted(new) else [],
    }
    for change, names in changes.items():
        if names:
            more = f" and {len(names) - _CLASSES_NAMED:,} more" * (len(names) > _CLASSES_NAMED)
            yield f"{change}: {', '.join(map(wording.short, names[:_CLASSES_NAMED]))}{more}"
    if old and old == new:
        yield f"the same {len(old):,} classes"


def _movement(moved: Movement) -> str:
    if moved.measure == "value":
        return f"values moved by {moved.mean:.2g} on average, and {moved.worst:.2g} at most"
    if moved.measure == "dimensions":
        return f"an answer had {moved.mean:g} numbers, and now has {moved.worst:g}, so compute stored ones again"
    cosines = f"{format_cosine(moved.mean)} on average, and {format_cosine(moved.worst)} at worst"
    return f"a text's two vectors have a cosine of {cosines}" + ", so embed stored texts again" * (moved.worst < 1)


def _return_visit(visit: ReturnVisit) -> str:
    total = visit.model_bytes + visit.other_bytes
    whole = f"a first visit's {format_size(visit.first_visit_bytes)}"
    share = f"{format_size(total)} of {whole} ({total / visit.first_visit_bytes:.1%})"
    if visit.backend is None:
        return f"{share}, counting only the model"
    parts = f"model {format_size(visit.model_bytes)}, runtime and page {format_size(visit.other_bytes)}"
    return f"on {BACKEND_NAMES[visit.backend]}, {share}: {parts}"


def tables(release: Release, most_rows: int | None = None) -> Iterator[tuple[str, Table, int]]:
    """Each with its title, and how many of its columns are words."""
    if classes := _by_class(release.old, release.new):
        rows, legend = _first(classes, len(classes), most_rows)
        yield "Accuracy by class", Table(["Class", "Labels", "Old", "New", "Change"], rows, legend), 1
    if flips := release.flips:
        flipped = sum(release.effects.values())
        cells = {
            "Case": [wording.short(flip.case) for flip in flips],
            "Input": [flip.state for flip in flips],
            "Label": [flip.label for flip in flips],
            "Old": [flip.old for flip in flips],
            "New": [flip.new for flip in flips],
            "Effect": [flip.effect * (flip.effect != "changed") for flip in flips],
        }
        cells = {heading: column for heading, column in cells.items() if any(column)}
        rows, legend = _first([[*row] for row in zip(*cells.values(), strict=True)], flipped or len(flips), most_rows)
        yield "Cases that flipped" if flipped else "Values that moved most", Table([*cells], rows, legend), len(cells)
    if crossings := release.crossings:
        crossed = [[wording.name_of(each), f"{each.expected:.4f}", f"{each.found:.4f}"] for each in release.crossed]
        rows, legend = _first(crossed, crossings.fell + crossings.rose, most_rows)
        if rows:
            yield (
                f"Crossings of {crossings.threshold:g}",
                Table(["Decision", "Old confidence", "New confidence"], rows, legend),
                1,
            )


def _first(rows: list[list[str]], total: int, most_rows: int | None) -> tuple[list[list[str]], str]:
    shown = rows[:most_rows]
    return shown, f"These are the first {len(shown):,} of {total:,}." * (len(shown) < total)


def _by_class(old: Side, new: Side) -> list[list[str]]:
    """The largest fall first. A class that a release lacks is all wrong there."""
    before, after = (by_class(side.score.confusion) if side.score else {} for side in (old, new))
    keys = [*{**before, **after}]
    is_lone, rows = len({topic for topic, _ in keys}) == 1, []
    for key in keys:
        was, now = (right / labels for right, labels in (side.get(key, (0, 1)) for side in (before, after)))
        name, labels = wording.short(key[1] if is_lone else ": ".join(key)), (after.get(key) or before[key])[1]
        points = f"{100 * (now - was):+.1f}" if now != was else ""
        rows.append((now - was, [name, f"{labels:,}", f"{was:.1%}", f"{now:.1%}", points]))
    return [row for _, row in sorted(rows, key=lambda each: each[0])]
