"""Requests as padded transcripts, with a target for every decision that the planner would make on them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from demo_catalogue import DESCRIPTIONS, POINTER_ARGS, ROUTE_OF, TOOLS
from demo_requests import Generator, Request, Step
from tabship.exporter.families.agent.config import NO_TOOL, ROUTES
from tabship.exporter.families.agent.ngram_hashing import Vector, hash_text, hash_tool
from tabship.exporter.families.agent.planner import MAX_STEPS
from tabship.exporter.families.agent.transcript import Transcript, canonical_call, simulated_result

HASH_WIDTH = 4096
MAX_SEQ_LEN = 1024
IGNORED = -100
TOOL_NAMES = list(TOOLS)
# What the probes call an invented tool's clause, and the bytes outside every pointer argument.
OTHER_TOOL, NO_ARGUMENT = len(TOOLS), len(POINTER_ARGS)

Array = NDArray[Any]
Field = TypeVar("Field")

# Fixed, so that the data depends on the seed and not on the machine.
_WORKERS = 12
# Enough pairs from each worker to keep training fed while all of them draw their next pools.
_PREFETCHED_PAIRS = 12
_MAX_LONE_REQUESTS = 24
_RESULTS = ("ok", "OK", "true", "", "Done", "success", "null", "Error: timed out", "failed", "not found", "200 OK")


class Sample(NamedTuple):
    request: Request
    transcript: Transcript
    markers: list[int]
    """Where each decision is made. The transcript may end before the plan does."""


@dataclass
class Batch(Generic[Field]):
    """Workers send arrays: a pipe carries those sooner than each tensor gets its own shared memory."""

    ids: Field
    next_ids: Field
    probes: Field
    """[3, rows, bytes]: the step that a byte belongs to, its clause's tool, and the argument that it spells."""
    decisions: Field
    """A row for each: the sample, the position, the route, and the tool or IGNORED."""
    invented_tools: Field
    """Hashed. Their numbers follow the catalogue's."""
    lone_decisions: Field
    """Some rows of `decisions` that answer a whole request, which `lone_requests` holds hashed."""
    lone_requests: Field
    pointers: Field
    """A row for each: the sample, the argument, the first byte, and the last."""
    may_start: Field
    may_end: Field


def on_device(batch: Batch[Array], device: torch.device) -> Batch[Tensor]:
    moved = {name: torch.from_numpy(array).to(device, non_blocking=True) for name, array in vars(batch).items()}
    return Batch(**{name: field.long() if field.dtype == torch.int16 else field for name, field in moved.items()})


def _stack(vectors: list[Vector]) -> Array:
    return np.array(vectors, np.float32).reshape(-1, HASH_WIDTH)


def hashed_catalogue(examples: dict[str, list[str]]) -> Array:
    return _stack([hash_tool(name, tool.description, examples[name], HASH_WIDTH) for name, tool in TOOLS.items()])


def reworded_catalogue(generator: Generator) -> Array:
    """The same tools in other words, so that the tower must read its input and cannot just recognise 16 vectors."""
    rng, vectors = generator.rng, []
    for name in TOOLS:
        examples = [generator.call(name).text for _ in range(rng.choice((0, 1, 2, 3, 4, 6)))]
        vectors.append(hash_tool(name, rng.choice(DESCRIPTIONS[name]), examples, HASH_WIDTH))
    return _stack(vectors)


def _result(generator: Generator, step: Step, long: bool) -> str:
    rng, values = generator.rng, generator.values
    if long:
        return " ".join(values.draw(rng.choice(("query", "message", "url"))) for _ in range(rng.randint(3, 14)))
    if rng.random() < 0.6:
        return simulated_result(step.tool, step.arguments)
    echo = next(iter(step.arguments.values()), step.tool)
    options = (
        rng.choice(_RESULTS),
        rng.choice(_RESULTS),
        str(rng.randint(0, 9999)),
        f"{echo}: {values.draw('message')}",
        f'{{"{values.listed("word")}":{rng.randint(0, 99)}}}',
        f"{rng.randint(0, 40)} {values.draw('word')} in {values.draw('city')}",
        # A result that reads like a request must not add a step.
        generator.call(rng.choice(TOOL_NAMES)).text,
    )
    return rng.choice(options)


def _sample(generator: Generator) -> Sample:
    """A step costs 140 bytes and a clause 40, so most samples end at the first decision, which teaches the wording."""
    rng = generator.rng
    whole, long = rng.random() < 0.22, rng.random() < 0.015
    length = rng.choices(range(MAX_STEPS + 1), (0, 26, 40, 22, 12) if whole else (25, 53, 17, 4, 1))[0]
    tools = [generator.invented_tool() if rng.random() < 0.05 else tool for tool in generator.tool_sequence(length)]
    remarks = rng.randint(2, 10) if long and rng.random() < 0.5 else int(rng.random() < 0.05)
    request = generator.plan(tools, remarks) if tools else generator.abstention()
    transcript = Transcript.of(request.text)
    markers = [len(transcript.ids) - 1]
    # The planner does not ask again after its last allowed step.
    for step in request.steps[: MAX_STEPS - 1] if whole else ():
        longer = transcript.after(canonical_call(step.tool, step.arguments), _result(generator, step, long))
        if len(longer.ids) > MAX_SEQ_LEN:
            break
        transcript = longer
        markers.append(len(transcript.ids) - 1)
    return Sample(request, transcript, markers)


def _collate(samples: list[Sample], generator: Generator) -> Batch[Array]:
    shape = (len(samples), max(len(sample.transcript.ids) for sample in samples))
    ids = np.zeros(shape, np.int16)
    next_ids, probes = np.full(shape, IGNORED, np.int16), np.full((3, *shape), IGNORED, np.int16)
    decisions: list[tuple[int, int, int, int]] = []
    invented: list[Vector] = []
    lone_requests: list[Vector] = []
    pointers, may_start, may_end, lone_decisions = [], [], [], []
    for row, (request, transcript, markers) in enumerate(samples):
        size, prompt = len(transcript.ids), transcript.passages[0].positions
        ids[row, :size] = np.frombuffer(transcript.ids, np.uint8)
        next_ids[row, : size - 1] = ids[row, 1:size]
        position_of = prompt.start + np.cumsum([0, *(len(character.encode()) for character in request.text)])
        if len(request.steps) == 1 and len(lone_requests) < _MAX_LONE_REQUESTS:
            lone_decisions.append(len(decisions))
            lone_requests.append(hash_text(request.text, HASH_WIDTH))
        for number, marker in enumerate(markers):
            probes[0, row, marker - 3 : marker + 1] = number
            name = request.steps[number].tool if number < len(request.steps) else None
            next_ids[row, marker] = ord("<") if name else 0
            if name is None:
                decisions.append((row, marker, NO_TOOL, IGNORED))
            elif name in TOOLS:
                decisions.append((row, marker, ROUTE_OF[name], TOOL_NAMES.index(name)))
            else:
                decisions.append((row, marker, ROUTES.index("app_action"), len(TOOLS) + len(invented)))
                examples = [generator.call(name).text for _ in range(generator.rng.randint(0, 3))]
                invented.append(hash_tool(name, name.replace("_", " a "), examples, HASH_WIDTH))

        probes[2, row, prompt.start : prompt.stop] = NO_ARGUMENT
        free = np.zeros((len(POINTER_ARGS), shape[1]), bool)
        for passage in transcript.passages:
            free[:, passage.positions.start : passage.positions.stop] = True
        for number, step in enumerate(request.steps):
            start, end = position_of[list(step.clause)]
            # The model is causal: a clause's first bytes cannot know what it will ask for.
            probes[0, row, start + min(6, (end - start) // 2) : end] = number
            tool = TOOL_NAMES.index(step.tool) if step.tool in TOOLS else OTHER_TOOL
            probes[1, row, (start + end) // 2 : end] = tool
            for name in (name for name in step.spans if name in POINTER_ARGS):
                argument, (start, end) = POINTER_ARGS.index(name), position_of[list(step.spans[name])]
                probes[2, row, start:end] = argument
                pointers.append((row, argument, start, end - 1))
                may_start.append(free[argument].copy())
                may_end.append((np.arange(shape[1]) >= start) & (np.arange(shape[1]) < prompt.stop))
                # The scores do not depend on the step, so a second value can only be the runner-up to the first.
                free[argument, :end] = False
    return Batch(
        ids=ids,
        next_ids=next_ids,
        probes=probes,
        decisions=np.array(decisions, np.int64),
        invented_tools=_stack(invented),
        lone_decisions=np.array(lone_decisions, np.int64),
        lone_requests=_stack(lone_requests),
        pointers=np.array(pointers, np.int64).reshape(-1, 4),
        may_start=np.array(may_start, bool).reshape(-1, shape[1]),
        may_end=np.array(may_end, bool).reshape(-1, shape[1]),
    )


Pair = tuple[Batch[Array], Batch[Array]]


def batches(generator: Generator, batch_bytes: int) -> Iterator[Pair]:
    """Endless fresh samples, in batches of like length. Short and long ones pair up, so every update sees both."""
    # A sample averages 150 bytes, so a pool fills about 40 batches.
    pool_size = batch_bytes // 4
    while True:
        groups: list[list[Sample]] = [[]]
        for sample in sorted((_sample(generator) for _ in range(pool_size)), key=lambda one: len(one.transcript.ids)):
            if groups[-1] and (len(groups[-1]) + 1) * len(sample.transcript.ids) > batch_bytes:
                groups.append([])
            groups[-1].append(sample)
        short, long = groups[: len(groups) // 2], groups[len(groups) // 2 :]
        generator.rng.shuffle(short)
        generator.rng.shuffle(long)
        for first, second in zip(short, long, strict=False):
            yield _collate(first, generator), _collate(second, generator)


@dataclass
class _Stream(IterableDataset[Pair]):
    seed: int
    batch_bytes: int

    def __iter__(self) -> Iterator[Pair]:
        worker = get_worker_info()
        seed = (self.seed + 1) * _WORKERS + (worker.id if worker else 0)
        return batches(Generator(seed, "train", noisy=True), self.batch_bytes)


def parallel_batches(seed: int, batch_bytes: int) -> Iterator[Pair]:
    """Pairs from each worker process in turn. The workers end when the iterator is dropped."""
    stream = _Stream(seed, batch_bytes)
    return iter(DataLoader(stream, batch_size=None, num_workers=_WORKERS, prefetch_factor=_PREFETCHED_PAIRS))
