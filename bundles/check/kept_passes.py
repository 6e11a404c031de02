"""The passes that `build` keeps, so that a browser need not prove the same thing twice."""

from pydantic import BaseModel

from tabship.core.files import sha256_of_json
from tabship.core.stage_cache import Stages
from tabship.parity.verdicts.verdict import Verdict

_STAGE = "check"


class _Passes(BaseModel):
    """Each by a digest of all that it depends on."""

    verdicts: dict[str, Verdict] = {}
    walks: list[str] = []


class KeptPasses:
    """Without `stages` it holds nothing. A failure is never kept, since it may have been the machine's."""

    def __init__(self, stages: Stages | None = None, is_in_doubt: bool = False) -> None:
        """They are in doubt once a check has failed on the site that earned them."""
        self._stages = stages
        earlier = stages.recall(_STAGE, None, _Passes) if stages and not is_in_doubt else None
        self._earlier = earlier or _Passes()
        self._current = _Passes()

    def verdict(self, inputs: object) -> Verdict | None:
        return self._earlier.verdicts.get(sha256_of_json(inputs))

    def has_walk(self, inputs: object) -> bool:
        return sha256_of_json(inputs) in self._earlier.walks

    def add_verdict(self, inputs: object, verdict: Verdict) -> None:
        if verdict.status == "passed":
            self._current.verdicts[sha256_of_json(inputs)] = verdict.model_copy(update={"kept": True})

    def add_walk(self, inputs: object) -> None:
        self._current.walks.append(sha256_of_json(inputs))

    def save(self) -> None:
        """Only this build's, since an earlier one may quote cases that have left the project."""
        if self._stages:
            self._stages.record(_STAGE, None, self._current)
