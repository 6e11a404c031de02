"""How a checkpoint of the chat family is known, and its defaults."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tabship.core.limits import Limits
from tabship.core.names import Precision
from tabship.core.outcomes import Case, Decision, Outcome
from tabship.exporter.families.allowed_result import Like, any_top_changed
from tabship.exporter.families.protocol import Checkpoint, Family, Fetch, Model, Options

# A token that the model is sure of keeps its probability whatever goes wrong, so the logits have a limit too.
_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(max_worst_dp=1e-3, max_logit_diff=1e-2, max_relative_error=1e-4, tie_margin=0, min_agreement=1),
    "fp16": Limits(max_worst_dp=0.02, max_relative_error=0.01, tie_margin=0.02),
    "int8": Limits(max_worst_dp=0.10, max_mean_dp=0.02, max_relative_error=0.05, tie_margin=0.10),
    "int6": Limits(max_worst_dp=0.20, max_mean_dp=0.03, max_relative_error=0.1, tie_margin=0.15),
    "int4": Limits(max_worst_dp=0.35, max_mean_dp=0.06, max_relative_error=0.2, tie_margin=0.25),
}


class ChatFamily(Family):
    name = "chat"
    libraries: tuple[str, ...] = ("jinja",)
    decodes_tokens = True
    quotes_input = True
    description = "Llama and Qwen2 chat models"
    # onnxruntime-web sums a product over fp16 weights in fp16. On a GPU, SmolLM2 then has the errors of int8.
    default_fp16_compute = False
    # Rounded to the nearest level, SmolLM2's int8 breaks the limits on long prompts.
    default_calibrate = True
    default_limits = _LIMITS

    def find(self, path: Path, fetch: Fetch) -> bool:
        """A causal model of another architecture is refused here, before its weights are fetched."""
        from tabship.exporter.families.chat import config
        from tabship.exporter.families.chat.folder import CHAT_PATTERNS
        from tabship.exporter.text import folder

        fetch([folder.CONFIG_NAME])
        if not (folder.architecture_at(path) or "").endswith("ForCausalLM"):
            return False
        config.DecoderConfig.of(folder.TextFolder(path))
        fetch(CHAT_PATTERNS)
        folder.fetch_weights(folder.fetch_tokenizer(path, fetch), fetch)
        return True

    def allowed_result(self, case: Case, expected: Outcome, found: Outcome, meta: Mapping[str, Any]) -> dict[str, Any]:
        """After a changed token, a reply goes its own way. Only the prompt's length is then known."""
        assert expected.result
        if not any_top_changed(expected, found):
            return expected.result
        usage = expected.result["usage"] | {"output_tokens": Like("a count", lambda count: type(count) is int)}
        text, stop = (Like(expected.result[key], lambda value: isinstance(value, str)) for key in ("text", "stop"))
        return expected.result | {"text": text, "stop": stop, "usage": usage}

    def options(self, case: Case, decision: Decision, meta: Mapping[str, Any]) -> Options | None:
        return Options([*(f"PyTorch's choice {n}" for n in range(1, len(decision.probabilities))), "any other token"])

    def answers(self, case: Case, outcome: Outcome, meta: Mapping[str, Any]) -> dict[str, str]:
        return outcome.texts

    def open_checkpoint(self, path: Path) -> Checkpoint:
        from tabship.exporter.families.chat.checkpoint import ChatCheckpoint

        return ChatCheckpoint(path)

    def open_model(self, assets: Path) -> Model:
        from tabship.exporter.families.chat.model import ChatModel

        return ChatModel(assets)
