"""Checkpoints that carry the settings of the GPU that trained them."""

import tabship
from support.files import editing_json, hashes


def test_preference_for_flash_attention_and_compilation_is_no_obstacle_on_a_cpu(checkpoint_copy, few_cases, tmp_path):
    with editing_json(checkpoint_copy / "encoder" / "config.json") as config:
        config["reference_compile"] = True
        config["attn_implementation"] = config["_attn_implementation"] = "flash_attention_2"
    before = hashes(checkpoint_copy)
    export = tabship.export(checkpoint_copy, tmp_path / "export", precision="fp32")
    assert tabship.parity(export.folder, cases=few_cases).passed
    assert hashes(checkpoint_copy) == before
