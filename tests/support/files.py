"""Making, damaging and inspecting the files that tests work on."""

import json
from contextlib import contextmanager

import onnx_ir as ir
from safetensors.torch import load_file, save_file

from tabship.core.files import sha256_of_file
from tabship.core.manifest import FileRecord

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 842600000\n"
QUESTIONS = {
    "desk": {"type": "choice", "instructions": "Which desk?", "criteria": ["billing", "delivery", "faults", "other"]},
    "grade": {"type": "score", "instructions": "How bad?", "criteria": ["mild", "bad", "awful"]},
    "upset": {"type": "noul", "instructions": "The writer is upset"},
    "only": {"type": "choice", "instructions": "Where to?", "criteria": ["inbox"]},
}
STATES = ["Charged twice.", {"total": 149.0, "2": None}, "The night ferry left the harbour late. " * 30]


def write_cases(path, states=STATES, questions=QUESTIONS):
    path.write_text("".join(json.dumps({"state": state, "questions": questions}) + "\n" for state in states))
    return path


def hashes(folder):
    return {str(path.relative_to(folder)): sha256_of_file(path) for path in folder.rglob("*") if path.is_file()}


@contextmanager
def editing_json(path):
    content = json.loads(path.read_text())
    yield content
    path.write_text(json.dumps(content))


@contextmanager
def editing_weights(checkpoint):
    tensors = {name: tensor.clone() for name, tensor in load_file(checkpoint / "model.safetensors").items()}
    yield tensors
    save_file(tensors, checkpoint / "model.safetensors")


def reseal(export):
    """Make the manifest agree with damaged files, so that only a gate can find the damage."""
    with editing_json(export / "manifest.json") as manifest:
        manifest["files"] = {name: FileRecord.of(export / name).model_dump() for name in manifest["files"]}


@contextmanager
def editing_graph(export, name):
    model = ir.load(export / name)
    yield model.graph
    (export / name).write_bytes(ir.to_proto(model).SerializeToString())
    reseal(export)


def drop_window(graph):
    """Give every layer the global attention bias."""
    attention = [node for node in graph if node.op_type == "MultiHeadAttention" and node.name.startswith("encoder")]
    for node in attention:
        node.replace_input_with(5, attention[0].inputs[5])


def assert_refused(run, *words):
    """Exit status 2, and one message that holds all of `words`."""
    assert run.returncode == 2, run.stdout + run.stderr
    assert "Traceback" not in run.stderr
    (message,) = (line for line in run.stderr.splitlines() if line.startswith("error: "))
    for word in words:
        assert str(word) in message
