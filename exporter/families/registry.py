"""The list of the model families."""

from tabship.core.errors import InputError
from tabship.exporter.families.agent.family import AgentFamily
from tabship.exporter.families.chat.family import ChatFamily
from tabship.exporter.families.classifier.family import ClassifierFamily
from tabship.exporter.families.decision.family import DecisionFamily
from tabship.exporter.families.embedder.family import EmbedderFamily
from tabship.exporter.families.extractor.family import ExtractorFamily
from tabship.exporter.families.protocol import Family
from tabship.exporter.families.tagger.family import TaggerFamily

# The first to know a folder takes it, and the classifier takes any in transformers' format.
_ALL: list[Family] = [
    DecisionFamily(),
    AgentFamily(),
    EmbedderFamily(),
    ChatFamily(),
    TaggerFamily(),
    ExtractorFamily(),
    ClassifierFamily(),
]
FAMILIES = {family.name: family for family in _ALL}


def family_named(name: str) -> Family:
    if name not in FAMILIES:
        raise InputError(f"This tabship does not know the model family {name!r}. Upgrade tabship.")
    return FAMILIES[name]
