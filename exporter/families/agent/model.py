"""An exported agent: the prompts to put to it, and how to put them."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any

from tabship.core.cases.file import CasesFile
from tabship.core.errors import InputError
from tabship.core.files import read_json
from tabship.core.manifest import META_NAME
from tabship.core.names import Target
from tabship.core.outcomes import Case
from tabship.exporter.calibration.sample import written_texts
from tabship.exporter.families.agent.heads import StoredHeads
from tabship.exporter.families.agent.labels import first_step_option
from tabship.exporter.families.agent.layer_states import graph_states
from tabship.exporter.families.agent.meta import AgentMeta
from tabship.exporter.families.agent.planner import Rollout
from tabship.exporter.families.agent.readers import READERS
from tabship.exporter.families.agent.tools.argument_slots import Slot
from tabship.exporter.families.agent.tools.definitions import Tool
from tabship.exporter.families.agent.tools.schema_validation import Schema
from tabship.exporter.families.agent.transcript import FRAME_BYTES, Transcript
from tabship.exporter.families.protocol import Answer, Model, ReadLayers, RunGraph

_PROBE_BYTES = 72
_EXAMPLE_TOOLS = 6
_TALK_CHARACTERS = 100
_CHAIN_LENGTHS = (2, 2, 3, 4, 5)
# Either side of a power of two, where kernels change their tiling.
_LENGTHS = (64, 65, 129, 256, 513, 1025, 2048, 4097)


class AgentModel(Model):
    def __init__(self, assets: Path) -> None:
        self._assets = assets
        self.meta = AgentMeta.read(assets / META_NAME)
        self._room = self.meta.max_seq_len - FRAME_BYTES
        self._library = read_json(Path(__file__).with_name("builtin_cases.json"))

    @cached_property
    def heads(self) -> StoredHeads:
        return StoredHeads(self._assets)

    def answerer(self, run: RunGraph, target: Target) -> Answer:
        meta = self.meta
        return lambda case: Rollout(READERS[target](run), self.heads, meta.tools, meta.max_seq_len).run(case.state)

    def layer_reader(self, run: RunGraph, target: Target) -> ReadLayers:
        return partial(graph_states, run, target)

    def read_cases(self, file: CasesFile) -> Iterator[Case]:
        if file.questions_path:
            raise InputError("An agent takes prompts, not questions. Leave out --questions.")
        for origin, case in file.read(ask_labels=False):
            try:
                self.require_readable(case.state)
            except InputError as error:
                raise InputError(f"{origin}: {error}") from error
            yield case.model_copy(update={"questions": None})

    def require_readable(self, prompt: object) -> None:
        if not isinstance(prompt, str):
            raise InputError("an agent's prompt must be text. Put it in quotes.")
        if (size := len(prompt.encode(errors="surrogatepass"))) > self._room:
            raise InputError(f"the prompt has {size:,} bytes, and this model reads at most {self._room:,}. Shorten it.")

    def expected_options(self, case: Case) -> dict[str, int]:
        return first_step_option(case.expected, [tool.name for tool in self.meta.tools])

    def builtin_cases(self) -> list[Case]:
        requests = {tool.name: self._request_for(tool) for tool in self.meta.tools}
        endless = itertools.cycle(request.rstrip(".?!") for request in requests.values())
        chains = {
            f"chain-{number}": ", then ".join(itertools.islice(endless, length)) + "."
            for number, length in enumerate(_CHAIN_LENGTHS, 1)
        }
        limit = self.meta.max_seq_len
        # One byte short of the limit leaves no room for a second step, and the limit itself none to spare.
        lengths = [*(length for length in _LENGTHS if length < limit - 1), limit - 1, limit]
        # A software GPU gets through the first cases only, so a plan comes early.
        prompts = {"chain-1": chains["chain-1"], **{f"tool-{name}": text for name, text in requests.items()}, **chains}
        prompts |= self._library["prompts"] | {f"length-{length}": self._of_length(length) for length in lengths}
        own = {f"example-{number}": prompt for number, prompt in enumerate(self.meta.example_prompts, 1)}
        return [Case(name=name, state=self._fitted(prompt)) for name, prompt in (prompts | own).items()]

    def calibration_cases(self) -> list[Case]:
        """Requests for every tool, worded otherwise than for parity: alone, after talk, and in chains."""
        random, tools = Random(0), self.meta.tools
        requests = [
            request.rstrip(".?!")
            for tool in tools
            for request in (self._request_for(tool), *tool.examples[1:], self._described_request(tool, shift=1))
        ]
        prompts = []
        for talk in written_texts():
            first, second = random.choices(requests, k=2)
            frame = random.choice(self._library["calibration_frames"])
            prompts.append(self._fitted(frame.format(first=first, second=second, talk=talk[:_TALK_CHARACTERS])))
        return [Case(name=f"calibration-{n}", state=prompt) for n, prompt in enumerate(dict.fromkeys(prompts), 1)]

    def example_cases(self) -> list[Case]:
        tools = self.meta.tools
        spread = tools[:: -(-len(tools) // _EXAMPLE_TOOLS)]
        prompts: Iterable[str] = self.meta.example_prompts or [
            *map(self._request_for, spread),
            self._library["prompts"]["thanks"],
        ]
        return [Case(name=prompt, state=prompt) for prompt in dict.fromkeys(map(self._fitted, prompts))]

    def probe_case(self) -> Case:
        return Case(name="probe", state=self._of_length(min(_PROBE_BYTES, self.meta.max_seq_len)))

    def probe_logits(self, run: RunGraph, target: Target) -> list[float]:
        reading = READERS[target](run)(Transcript.of(self.probe_case().state).ids)
        return [round(float(value), 5) for array in reading for value in array[-1]]

    def _fitted(self, prompt: str) -> str:
        return prompt.encode()[: self._room].decode(errors="ignore")

    def _of_length(self, length: int) -> str:
        """A request that has `length` bytes once it is framed. It comes last, after talk that asks for nothing."""
        room = length - FRAME_BYTES
        request = self._request_for(self.meta.tools[length % len(self.meta.tools)])
        filler = self._library["filler"] * (room // len(self._library["filler"]) + 1)
        text = f"{filler} {request}".encode()[-room:].decode(errors="ignore")
        return " " * (room - len(text.encode())) + text

    def _request_for(self, tool: Tool) -> str:
        known = self.meta.sample_requests.get(tool.name) or next(iter(tool.examples), None)
        return known or self._described_request(tool)

    def _described_request(self, tool: Tool, shift: int = 0) -> str:
        """The tool's description, with a value for each required argument."""
        asked = tool.description.strip().partition("\n")[0][:120].rstrip(".") or tool.name.replace("_", " ")
        samples = self._library["values"] | ({} if tool.flat else self._library["further_values"])
        values = [_value_for(option, n, samples) for n, option in enumerate(_sought(tool.shape, tool.flat), shift)]
        return f"{asked} for {' and '.join(values)}" if values else asked


def _sought(slot: Slot, flat: bool) -> Iterator[Schema]:
    """A plain schema for each value that the slot requires."""
    if slot.scalars or slot.lists:
        yield (slot.scalars or ([{}] if flat else slot.lists[0]))[0]
    elif slot.forms:
        form = slot.forms[0]
        by_key = {inner.path[-1]: inner for inner in form.slots}
        for key in by_key if form.is_list else form.required:
            yield from _sought(by_key[key], flat)


def _value_for(schema: Schema, number: int, samples: dict[Any, list[Any]]) -> str:
    known = samples.get(schema.get("format")) or samples.get(str(schema.get("type"))) or samples["string"]
    choices = schema.get("enum") or known
    return str(choices[number % len(choices)])
