"""A folder that `optimum-cli export onnx` wrote: a graph, a configuration and a tokenizer, but no PyTorch weights."""

from pathlib import Path

import onnx_ir as ir
from google.protobuf.message import DecodeError

from tabship.core.errors import InputError
from tabship.core.files import require_file
from tabship.exporter.graph.builder import OPSET
from tabship.exporter.graph.editing import is_weight
from tabship.exporter.text.folder import CONFIG_NAME, ONNX_NAME, TextFolder

DATA_NAME = f"{ONNX_NAME}_data"
EXPORT_AGAIN = (
    f"Pass the PyTorch checkpoint instead, or run `optimum-cli export onnx --opset {OPSET}` on it with no other option "
    "but --task."
)
_QUANTIZED = ("Quantize", "quantize", "Integer", "NBits", "QLinear")
_SAME_MODEL_KEYS = ("model_type", "architectures", "id2label", "vocab_size", "hidden_size", "num_hidden_layers")


def checkpoint_around(source: TextFolder) -> TextFolder | None:
    """The PyTorch checkpoint in whose folder this one stands, as `onnx/` often does."""
    parent = source.path.absolute().parent
    # What a Hub snapshot holds beside the folder depends on what else has been downloaded.
    if not (parent / CONFIG_NAME).is_file() or parent.parent.name == "snapshots":
        return None
    outer = TextFolder(parent)
    same = all(
        outer.config[key] == source.config[key] for key in _SAME_MODEL_KEYS & outer.config.keys() & source.config.keys()
    )
    return outer if same and outer.has_weights else None


def graph_files(folder: Path) -> list[Path]:
    others = ", ".join(sorted(path.name for path in folder.glob("*.onnx")))
    remedy = (
        f"tabship reads one fp32 graph of that name, and quantizes it itself, so {others} will not do. {EXPORT_AGAIN}"
    )
    return [require_file(folder / ONNX_NAME, remedy), *filter(Path.exists, [folder / DATA_NAME])]


def read_graph(folder: Path) -> ir.Model:
    """As it is, once it is known to be a plain fp32 graph."""
    path = folder / ONNX_NAME
    try:
        model = ir.load(path)
    except DecodeError as error:
        raise InputError(f"{path} is truncated or not an ONNX file. Copy or download it again.") from error
    if not len(model.graph):
        raise InputError(f"{path} holds no graph. Copy or download it again.")
    nodes = list(model.graph.all_nodes())
    if quantized := next((node for node in nodes if any(word in node.op_type for word in _QUANTIZED)), None):
        raise InputError(f"{path} is already quantized: it has {quantized.op_type} nodes. {EXPORT_AGAIN}")
    if fused := next((node for node in nodes if node.domain), None):
        raise InputError(f"{path} is already optimized: it has {fused.domain}'s {fused.op_type}. {EXPORT_AGAIN}")
    for weight in filter(is_weight, model.graph.initializers.values()):
        if weight.dtype != ir.DataType.FLOAT:
            raise InputError(f"{path} has {weight.dtype} weights, and tabship starts from fp32. {EXPORT_AGAIN}")
    for value in (value for graph in model.graphs() for value in graph.initializers.values()):
        if isinstance(value.const_value, ir.ExternalTensor):
            value.const_value = _in_memory(value.const_value, folder)
    for node in nodes:
        for name, attribute in list(node.attributes.items()):
            if isinstance(attribute.value, ir.ExternalTensor):
                node.attributes[name] = ir.AttrTensor(name, _in_memory(attribute.value, folder))
    return model


def _in_memory(tensor: ir.ExternalTensor, folder: Path) -> ir.TensorProtocol:
    """Only the one data file is read. In the Hub's cache it is a link, which the libraries would refuse to follow."""
    data, offset = (folder / DATA_NAME).resolve(), tensor.offset or 0
    if str(tensor.location) != DATA_NAME:
        raise InputError(f"{folder / ONNX_NAME} keeps weights in {tensor.location!r:.80}. {EXPORT_AGAIN}")
    if require_file(data, f"{ONNX_NAME} needs it.").stat().st_size < offset + tensor.nbytes:
        raise InputError(f"{folder / DATA_NAME} is truncated. Copy or download it again.")
    stored = ir.ExternalTensor(
        data.name, offset, tensor.length, tensor.dtype, shape=tensor.shape, name=tensor.name, base_dir=data.parent
    )
    return ir.Tensor(stored.numpy(), name=tensor.name)
