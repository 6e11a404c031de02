"""A site whose tiny weights travel in several parts, as a real model's do."""

import pytest

import tabship
from support.checks import write_short_example
from support.files import editing_json
from tabship.bundles.site import cuts, parts

PART_BYTES = 2**17


def bundle_in_small_parts(export, folder):
    """The runtime is cut as usual, which keeps the requests few."""
    folder.parent.mkdir(exist_ok=True)
    whole_sized = tabship.bundle(export, folder, examples=write_short_example(folder.with_name("example.jsonl")))
    with pytest.MonkeyPatch.context() as patch, editing_json(folder / "site.json") as index:
        patch.setattr(cuts, "MAX_PART_BYTES", PART_BYTES)
        for name in (name for variant in whole_sized.models[0].variants for name in variant.weights):
            index["models"][0]["files"][name] = parts.store(export / name, folder, name).model_dump()
    return folder
