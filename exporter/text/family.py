"""What the families of text encoders do alike."""

from pathlib import Path

from tabship.core.limits import Limits
from tabship.core.names import Precision
from tabship.exporter.families.protocol import Family, Fetch
from tabship.settings.text import TextSettings

# A confident model's probabilities hardly move whatever goes wrong, so its logits have a limit too.
_LIMITS: dict[Precision, Limits] = {
    "fp32": Limits(max_worst_dp=1e-4, max_logit_diff=1e-3, max_relative_error=1e-4, tie_margin=0, min_agreement=1),
    "fp16": Limits(max_worst_dp=0.02, max_logit_diff=0.1, max_relative_error=0.01, tie_margin=0.02),
    "int8": Limits(max_worst_dp=0.10, max_mean_dp=0.02, max_logit_diff=0.75, max_relative_error=0.05, tie_margin=0.10),
    "int6": Limits(max_worst_dp=0.20, max_mean_dp=0.03, max_logit_diff=1.5, max_relative_error=0.1, tie_margin=0.15),
    "int4": Limits(max_worst_dp=0.35, max_mean_dp=0.06, max_logit_diff=2.5, max_relative_error=0.2, tie_margin=0.25),
}


class TextFamily(Family):
    head: str
    """How the name of its class in transformers ends."""
    default_limits = _LIMITS
    settings = TextSettings

    def find(self, path: Path, fetch: Fetch) -> bool:
        from tabship.exporter.text import folder

        fetch([folder.CONFIG_NAME])
        if found := (folder.architecture_at(path) or "").endswith(self.head):
            folder.fetch_folder(path, fetch)
        return found
