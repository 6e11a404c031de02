"""Holding tabship's reference and its export to the library that saved a checkpoint."""

import tabship
from support.text_models import predictions
from tabship.core.outcomes import Case
from tabship.exporter.families.registry import FAMILIES


def both_sides(checkpoint, states, questions=None, target="web"):
    """The results of the reference, and those of an fp32 export."""
    export = tabship.export(checkpoint, checkpoint.with_name(f"export-{target}"), precision="fp32", target=target)
    reference = FAMILIES[export.manifest.family].open_checkpoint(checkpoint).reference(export.folder)
    cases = [Case(name="case", state=state, questions=questions) for state in states]
    return [reference.answer(case).result for case in cases], predictions(export.folder, states, questions)
