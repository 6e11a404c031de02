"""Tiny classifiers and embedders, each exported and gated once for all the tests of the browser's side."""

import tabship
from support.once import own_copy
from tiny_text import KINDS


def text_export(kind, tmp_path_factory):
    """Its model is named after its kind."""

    def fill(folder):
        extras = {"prompts": {"query": "query: "}} if kind == "embedder" else {}
        tabship.export(KINDS[kind](folder / kind, **extras), folder / "export")
        assert tabship.parity(folder / "export").passed

    return own_copy(tmp_path_factory, f"text-{kind}", fill) / "export"
