"""A loaded agent's methods."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tabship.core.errors import InputError
from tabship.core.outcomes import Case, Outcome
from tabship.exporter.families.agent.heads import TOWER_NAME
from tabship.exporter.families.agent.model import AgentModel
from tabship.exporter.families.agent.ngram_hashing import Vector, hash_tool, unit
from tabship.exporter.families.agent.planner import MAX_STEPS, Rollout
from tabship.exporter.families.agent.readers import READERS
from tabship.exporter.families.agent.tools.definitions import MAX_TOOLS, Tool, parse_catalogue
from tabship.exporter.families.loaded import LoadedModel, Opened, count_or_none, plain, result_of
from tabship.exporter.families.protocol import RunGraph
from tabship.exporter.families.results import Plan, Step

# Twice what rounding does to a shipped vector.
_SAME_VECTOR = 1e-6


class AgentMethods(LoadedModel[AgentModel]):
    def __init__(self, opened: Opened, run: RunGraph) -> None:
        super().__init__(opened, run)
        self._shipped = list(zip(self._model.meta.tools, self._model.heads.tool_vectors, strict=True))
        # Replaced and never changed, so a plan keeps the tools that it began with.
        self._catalogue = self._shipped
        self._changing = threading.Lock()

    def dispatch(self, prompt: str) -> Step:
        """The first step for a prompt: a tool call, a call that names what it lacks, or an abstention."""
        plan = self.plan(prompt, max_steps=1)
        step = plan["last"] or plan["steps"][0]
        step.pop("result", None)
        return step

    def plan(self, prompt: str, *, max_steps: int = MAX_STEPS, execute: Callable[[Step], object] | None = None) -> Plan:
        """The steps for a prompt, each chosen after reading the results of those before it.

        `execute` carries out a complete call. It gives a text, None for a simulated result, or anything else as JSON.
        """

        def carry_out(step: Any) -> Any:
            return plain(execute(step), "The result of `execute`") if execute else None

        rollout = self._rollout(prompt, len)
        result = result_of(rollout.run(prompt, count_or_none("max_steps", max_steps) or MAX_STEPS, carry_out))
        last: Any = rollout.abstention
        return {"steps": result["plan"], "stop": result["stop"], "last": last}

    def token_ids(self, state: Any, questions: Mapping[str, Any] | None = None) -> list[list[int]]:
        return super().token_ids(state, questions)[:1]

    def tools(self) -> list[dict[str, Any]]:
        """Those that it chooses among now."""
        return [tool.model_dump() for tool, _ in self._catalogue]

    def add_tool(self, definition: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Give it another tool, without training. The definition is in LocalAgent's form, OpenAI's or MCP's."""
        (tool,) = parse_catalogue([plain(definition, "The definition")], "The definition")
        vector = self._vector_of(tool)
        with self._changing:
            if any(other.name == tool.name for other, _ in self._catalogue):
                raise InputError(f"there is a tool named {tool.name!r:.60} already. Remove it, or rename this one.")
            if len(self._catalogue) >= MAX_TOOLS:
                raise InputError(f"there are {MAX_TOOLS:,} tools, which is the limit. Remove one first.")
            for twin, other in self._catalogue:
                if np.abs(other - vector).max() <= _SAME_VECTOR:
                    raise InputError(
                        f"{tool.name:.60} can never be called: the model cannot tell its name and description from "
                        f"those of {twin.name}. Word them differently, in Latin letters."
                    )
            self._catalogue = [*self._catalogue, (tool, vector)]
        return self.tools()

    def remove_tool(self, name: str) -> list[dict[str, Any]]:
        with self._changing:
            kept = [entry for entry in self._catalogue if entry[0].name != name]
            if len(kept) == len(self._catalogue):
                raise InputError(f"there is no tool named {name!r:.60}. tools() lists them.")
            if not kept:
                raise InputError(f"{name!r:.60} is the last tool, and the model needs one. Add another first.")
            self._catalogue = kept
        return self.tools()

    def _answer(self, case: Case) -> Outcome:
        return self._rollout(case.state).run(case.state)

    def _rollout(self, prompt: object, *length: Callable[[str], int]) -> Rollout:
        self._model.require_readable(prompt)
        tools, vectors = zip(*self._catalogue, strict=True)
        read, heads = READERS[self._opened.target](self._run), self._model.heads.with_tools(np.array(vectors))
        return Rollout(read, heads, tools, self._model.meta.max_seq_len, *length)

    def _vector_of(self, tool: Tool) -> Vector:
        wording = tool.name, tool.description, tool.examples
        for shipped, vector in self._shipped:
            if (shipped.name, shipped.description, shipped.examples) == wording:
                return np.asarray(vector)
        numbers, size = np.frombuffer(self._opened.read_file(TOWER_NAME), "<f4"), len(self._shipped[0][1])
        hashed = hash_tool(*wording, self._model.meta.hash_width)
        return unit(numbers[:-size].reshape(size, -1) @ hashed + numbers[-size:])
