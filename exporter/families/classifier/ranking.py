"""A reranker's order for a query's passages."""

from tabship.core.files import sha256_of_json
from tabship.core.outcomes import Decision, Outcome
from tabship.exporter.families.classifier.meta import ClassifierMeta
from tabship.exporter.families.classifier.scores import activated
from tabship.exporter.text.model import Reading, usage


def rivals_under(query: str) -> str:
    return sha256_of_json(query)[:12]


def ranked(query: str, readings: list[Reading], meta: ClassifierMeta) -> Outcome:
    rivals, activation = rivals_under(query), "sigmoid" if meta.ranks_by_sigmoid else meta.activation
    decisions = [
        Decision(name=f"passage {number}", tokens=reading.tokens, logits=reading.output.tolist(), rivals=rivals)
        for number, reading in enumerate(readings, 1)
    ]
    # By the logits, since a sigmoid makes high scores equal.
    order = sorted(range(len(decisions)), key=lambda index: -decisions[index].logits[0])
    ranking = [{"index": index, "score": activated(decisions[index].logits[0], activation)} for index in order]
    return Outcome(result={"ranking": ranking, "usage": usage(readings)}, decisions=decisions)
