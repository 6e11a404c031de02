"""`tabship.load`"""

import os
import weakref
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast, get_args

from tabship.commands.stored_model import open_stored
from tabship.core.names import Weights
from tabship.exporter.families.loaded import Info, LoadedModel, Opened, count_or_none
from tabship.settings.declaration import choose

if TYPE_CHECKING:
    from tabship.exporter.families.agent.methods import AgentMethods
    from tabship.exporter.families.chat.methods import ChatMethods
    from tabship.exporter.families.classifier.methods import ClassifierMethods
    from tabship.exporter.families.decision.methods import DecisionMethods
    from tabship.exporter.families.embedder.methods import EmbedderMethods
    from tabship.exporter.families.extractor.methods import ExtractorMethods
    from tabship.exporter.families.tagger.methods import TaggerMethods

    class Model(
        DecisionMethods, ClassifierMethods, EmbedderMethods, TaggerMethods, ExtractorMethods, AgentMethods, ChatMethods
    ):
        """A family is known only once the folder is read, so to a type checker a model has every family's methods."""

else:
    Model = LoadedModel


def load(
    path: str | os.PathLike[str],
    *,
    variant: str | None = None,
    model: str | None = None,
    weights: Weights = "expanded",
    threads: int | None = None,
) -> Model:
    """Open an export or a site, to run it on the CPU. It needs neither the checkpoint nor torch.

    `variant` is a precision, by default the first that has failed no gate. `model` picks one of a site's.
    `weights="packed"` keeps quantized weights as they are stored, which takes less memory and more time.
    `threads` is how many cores a call may use. By default it is all.
    """
    held: Weights = choose("`weights`", str(weights), get_args(Weights))
    cores = count_or_none("threads", threads)
    with ExitStack() as stack:
        stored = open_stored(stack, Path(path), variant, model, flag="the `variant`")
        run, held = stored.open_graph(held, cores)
        family, kept = stored.family.name, stack.pop_all()
    methods: Any = getattr(import_module(f"tabship.exporter.families.{family}.methods"), f"{family.title()}Methods")
    info = Info(stored.name, family, stored.precision, held)
    loaded = methods(Opened(info, stored.meta, stored.model, stored.target, stored.read_file, kept.close), run)
    weakref.finalize(loaded, kept.close)
    return cast("Model", loaded)
