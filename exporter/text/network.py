"""The reference: the checkpoint in transformers, in fp32, with an embedder's pooling and what follows it."""

import inspect
import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from numpy.typing import NDArray
from transformers.activations import ACT2FN

from tabship.core.errors import InputError, first_line
from tabship.core.output import write_text
from tabship.exporter.families.protocol import Arrays
from tabship.exporter.text.config_versions import keys_for_transformers_4
from tabship.exporter.text.folder import CONFIG_NAME, TextFolder, read_object
from tabship.exporter.text.supported_classes import require_all_used
from tabship.exporter.text.task import Dense, Embedding, LayerNorm, Normalize, Step, Task, Truncation

_LAYER_NAME = re.compile(r"(^|\.)(embeddings|layers?\.\d+|final_norm|head)$")
# These ask for a GPU, a compiler or kernels from the Hub. None changes what the model computes.
_SPEED_KEYS = ("attn_implementation", "_attn_implementation", "_attn_implementation_autoset", "reference_compile")
_MOST_EAGER_TOKENS = 2048


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' progress bar, and its table of the tensors that it passed over."""
    logging = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_pretrained(source: TextFolder, loader: Any) -> tuple[Any, dict[str, Any]]:
    """The model in fp32, and transformers' account of the tensors that it missed or passed over."""
    with source.view() as view, quiet():
        config = {key: value for key, value in read_object(view / CONFIG_NAME).items() if key not in _SPEED_KEYS}
        config |= keys_for_transformers_4(source.config_path)
        write_text(view / CONFIG_NAME, json.dumps(config))
        try:
            model, loading = loader.from_pretrained(
                view,
                dtype=torch.float32,
                attn_implementation="eager",
                use_safetensors=True,
                trust_remote_code=False,
                output_loading_info=True,
            )
        except Exception as error:  # Its checks of a config raise many classes, which differ by version.
            cause = first_line(error).replace(str(view), str(source.path))
            raise InputError(f"transformers {transformers.__version__} cannot load {source.path}: {cause}.") from error
    return model.eval().requires_grad_(False), loading


def load_model(source: TextFolder, task: Task) -> Any:
    """transformers' own class for the task, which for an embedder is the bare encoder."""
    model, loading = load_pretrained(source, getattr(transformers, f"AutoModel{task.class_suffix}"))
    # transformers fills what is missing with random numbers. An embedder never runs the pooler.
    unused = ("pooler.",) if isinstance(task, Embedding) else ()
    if missing := sorted(name for name in loading["missing_keys"] if not name.startswith(unused)):
        raise InputError(
            f"{source.tensors.path} lacks the tensor `{missing[0]}`. The weights and {source.config_path} must come "
            "from the same checkpoint."
        )
    has_head = not isinstance(task, Embedding)
    require_all_used(loading["unexpected_keys"], source.tensors.path, type(model).__name__, has_head)
    return model


def _pooled(task: Embedding, states: torch.Tensor, unpooled: int) -> torch.Tensor:
    """`states` is [1, tokens, width], without padding."""
    places = torch.arange(1, states.shape[1] + 1)[unpooled:]
    states, count = states[:, unpooled:], len(places)
    if not count:
        return states.sum(dim=1)
    match task.pooling:
        case "cls":
            return states[:, 0]
        case "lasttoken":
            return states[:, -1]
        case "mean":
            return states.mean(dim=1)
        case "mean_sqrt_len_tokens":
            return states.sum(dim=1) / float(count**0.5)
        case "weightedmean":
            return (states * places[:, None]).sum(dim=1) / places.sum()


class EmbeddingEnd:
    """From an encoder's tokens to the pooled vector and the finished one."""

    def __init__(self, task: Embedding) -> None:
        self._task = task
        self._weights = {name: torch.from_numpy(home.read(name)) for home in task.tensors for name in home.shapes}

    def __call__(self, states: torch.Tensor, inputs: Arrays) -> Arrays:
        unpooled = int((inputs["pooling_mask"] == 0).sum())
        vector = pooled = _pooled(self._task, states, unpooled)
        for step in self._task.steps:
            vector = self._after(step, vector)
        return {"pooling": pooled.numpy(), self._task.output: vector.numpy()}

    def _after(self, step: Step, vector: torch.Tensor) -> torch.Tensor:
        functional, weights = torch.nn.functional, self._weights
        match step:
            case Dense(name):
                product = functional.linear(
                    vector, weights[f"{name}.linear.weight"], weights.get(f"{name}.linear.bias")
                )
                output: torch.Tensor = ACT2FN[step.activation](product)
                if (residual := weights.get(f"{name}.residual.weight")) is not None:
                    vector = functional.linear(vector, residual)
                return output + vector if step.residual else output
            case LayerNorm(name):
                gain, bias = weights[f"{name}.norm.weight"], weights[f"{name}.norm.bias"]
                return functional.layer_norm(vector, gain.shape, gain, bias, step.epsilon)
            case Normalize():
                return functional.normalize(vector)
            case Truncation(width):
                return vector[:, :width]


class TransformersNetwork:
    def __init__(self, source: TextFolder, task: Task) -> None:
        self.model = load_model(source, task)
        self._task = task
        self._accepted = inspect.signature(self.model.forward).parameters
        self._embedding = EmbeddingEnd(task) if isinstance(task, Embedding) else None

    def output(self, inputs: Arrays) -> NDArray[Any]:
        return self._run(inputs)[self._task.output]

    def layers(self, inputs: Arrays) -> Arrays:
        states: dict[str, NDArray[Any]] = {}

        def keep(name: str, _module: Any, arguments: Any, output: Any) -> None:
            # Before transformers 5, a layer gives a tuple.
            state = output[0] if isinstance(output, tuple) else output
            states[name] = state.numpy().reshape(-1, state.shape[-1]).copy()
            if name == "head" and not self._task.token_layer:
                states["pooling"] = arguments[0].numpy().copy()

        with ExitStack() as hooks:
            for name, module in self.model.named_modules():
                if _LAYER_NAME.search(name):
                    hooks.enter_context(module.register_forward_hook(partial(keep, name)))
            ends = self._run(inputs)
        return states | {name: end.reshape(-1, end.shape[-1]) for name, end in ends.items()}

    @torch.no_grad()
    def _run(self, inputs: Arrays) -> Arrays:
        task = self._task
        self._fit_attention(inputs["input_ids"].size)
        outputs = self.model(
            **{name: torch.from_numpy(ids) for name, ids in inputs.items() if name in self._accepted}, return_dict=True
        )
        if self._embedding:
            return self._embedding(outputs.last_hidden_state, inputs)
        logits = torch.stack([outputs[name] for name in task.columns], -1) if task.columns else outputs.logits
        return {task.output: logits.numpy()}

    def _fit_attention(self, tokens: int) -> None:
        """At 8,192 tokens, eager attention holds some ten gigabytes of scores."""
        wanted = "sdpa" if tokens > _MOST_EAGER_TOKENS and self.model._supports_sdpa else "eager"
        if wanted != self.model.config._attn_implementation:
            with quiet():
                self.model.set_attn_implementation(wanted)
