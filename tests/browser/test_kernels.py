"""Each kernel, in each of its variants, against plain float64 on seeded and awkward shapes."""

import math

import numpy as np
import pytest

from support.kernels import assert_close, on_kernels, open_kernels_page
from tabship.exporter.families.cached_feeds import cached_feeds
from tabship.exporter.graph import masks
from tabship.exporter.graph.activations import ACTIVATIONS
from tabship.exporter.graph.builder import FLOAT, INT32, INT64, MICROSOFT, Builder
from tabship.exporter.graph.causal import CachedCausal, Geometry
from tabship.exporter.graph.operators import FusedOperators, Heads, Norm, rope_frequencies

VARIANTS = ("single", "small", "medium", "large")
erf = np.vectorize(math.erf)
FUNCTIONS = {
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
    "gelu_new": lambda x: x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "silu": lambda x: x * (1 + np.tanh(x / 2)) / 2,
    "tanh": np.tanh,
}


@pytest.fixture
def gpu(browser):
    return browser.kept_page("kernels", open_kernels_page)


def floats(rng, *shape):
    return rng.standard_normal(shape).astype(np.float32)


def with_massive_channel(rng, rows, width):
    """As a real residual stream has, in some tokens."""
    x = floats(rng, 1, rows, width)
    x[0, ::3, rng.integers(width)] = 3e4
    return x


def check(gpu, builder, y, tmp_path, runs, expected, variants=(None,), tolerance=2e-5, parents=None):
    builder.output(y, "y", [1, "tokens", "width"])
    builder.save(tmp_path / "graph.onnx")
    for found in on_kernels(gpu, tmp_path / "graph.onnx", runs, variants, parents):
        for outputs, wanted in zip(found, expected, strict=True):
            assert_close(outputs["y"], wanted, tolerance)


def paired(nibbles):
    even = np.pad(nibbles, [(0, 0)] * (nibbles.ndim - 1) + [(0, nibbles.shape[-1] % 2)])
    return even[..., ::2] | even[..., 1::2] << 4


def multiply(b, rng, x, form, depth, columns):
    """Adds the product to the graph. Gives it, and the matrix in float64."""
    if form.startswith("fp"):
        stored = (floats(rng, depth, columns) / depth**0.5).astype(np.float16 if "16" in form else np.float32)
        if "transposed" in form:
            matrix = b.op("Transpose", b.cast(b.constant(stored.T, stored.dtype)))
        else:
            matrix = b.cast(b.constant(stored, stored.dtype))
        return b.op("MatMul", x, matrix), stored.astype(np.float64)
    bits, blocks = int(form[3]), -(-depth // 32)
    levels = rng.integers(2**bits, size=(columns, blocks, 32), dtype=np.uint8)
    codes = rng.integers(1, 256, size=(columns, blocks), dtype=np.uint8)
    zeros = rng.integers(2**bits, size=(columns, blocks), dtype=np.uint8) if "zero" in form else None
    row_scales = (rng.uniform(0.5, 1, (columns, 1)) / (50 * 2**bits * depth**0.5)).astype(np.float32)
    pack = paired if bits == 4 else np.asarray
    scales = b.op("Mul", b.cast(b.constant(codes, np.uint8)), b.constant(row_scales))
    operands = (
        b.constant(pack(levels), np.uint8),
        scales,
        None if zeros is None else b.constant(pack(zeros), np.uint8),
    )
    y = b.op("MatMulNBits", x, *operands, domain=MICROSOFT, K=depth, N=columns, bits=bits, block_size=32)
    centred = levels.astype(np.float64) - (2 ** (bits - 1) if zeros is None else zeros[..., None])
    return y, (centred * codes[..., None] * row_scales[..., None]).reshape(columns, -1)[:, :depth].T


def as_decoder(b, x, width):
    """A plan has the variants for one token only if it has a cache. Gives `x` back, through one."""
    joined = b.concat([b.input("past.tail", FLOAT, [1, 1, width]), x], axis=1)
    return b.slice(joined, 1, 1)


@pytest.mark.parametrize(
    ("form", "depth", "columns", "ending"),
    [
        ("int8", 128, 64, "plain"),
        ("int8", 100, 67, "residual"),
        ("int8 with zero points", 37, 1, "plain"),
        ("int8", 320, 2 * 35, "normed gate"),
        ("int4 with zero points", 160, 2 * 33, "gate"),
        ("int4", 70, 9, "normed residual"),
        ("fp16", 64, 130, "residual"),
        ("fp16", 67, 2 * 21, "normed gate"),
        ("fp16 transposed", 44, 7, "plain"),
        ("fp32", 1028, 2, "plain"),
    ],
)
def test_products(gpu, tmp_path, form, depth, columns, ending):
    rng, b = np.random.default_rng(depth), Builder("fp32")
    x = as_decoder(b, b.input("x", FLOAT, [1, "tokens", depth]), depth)
    gain, bias = floats(rng, depth), floats(rng, columns)
    if "normed" in ending:
        total, x = b.skip_norm("SkipSimplifiedLayerNormalization", x, x, b.constant(gain), epsilon=1e-5)
        b.output(total, "total", [1, "tokens", depth])
    y, matrix = multiply(b, rng, x, form, depth, columns)
    if "gate" in ending:
        gate, up = b.split(y, 2)
        y = b.op("Mul", b.op("QuickGelu", gate, domain=MICROSOFT, alpha=1.0), up)
    elif "residual" in ending:
        y = b.op("Add", b.op("Add", y, b.constant(bias)), b.input("stream", FLOAT, [1, "tokens", columns]))

    def expected(feeds):
        x = feeds["x"].astype(np.float64)
        if "normed" in ending:
            x = 2 * x / np.sqrt(np.mean(4 * x * x, -1, keepdims=True) + 1e-5) * gain
        y = x @ matrix
        if "gate" in ending:
            return FUNCTIONS["silu"](y[..., : columns // 2]) * y[..., columns // 2 :]
        return y + bias + feeds["stream"] if "residual" in ending else y

    runs = [{"x": with_massive_channel(rng, n, depth), "stream": floats(rng, 1, n, columns)} for n in (1, 17, 67)]
    check(gpu, b, y, tmp_path, runs, [expected(feeds) for feeds in runs], VARIANTS, 1e-4 if columns < 3 else 2e-5)


@pytest.mark.parametrize("width", [1, 6, 64, 385, 1030])
def test_norms(gpu, tmp_path, width):
    rng, b = np.random.default_rng(width), Builder("fp32")
    gain, bias = floats(rng, width), floats(rng, width)
    y = FusedOperators(b).norm(
        b.input("x", FLOAT, [1, "tokens", width]), Norm(b.constant(gain), b.constant(bias), 1e-5)
    )
    # With a mean far above the spread, the mean square less the squared mean would be noise.
    inputs = [with_massive_channel(rng, 5, width), floats(rng, 1, 1, width) * 8 + 1000, np.zeros((1, 2, width), "f")]
    wide = [x.astype(np.float64) for x in inputs]
    expected = [(x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias for x in wide]
    check(gpu, b, y, tmp_path, [{"x": x} for x in inputs], expected)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_activations_from_the_tiny_to_the_huge(gpu, tmp_path, name):
    b, sizes = Builder("fp32"), np.concatenate([np.linspace(0, 9, 200), np.geomspace(1e-6, 1e9, 60)])
    y = ACTIVATIONS[name](FusedOperators(b), b.op("Mul", b.input("x", FLOAT, [1, "tokens", 2]), b.constant([1, -1])))
    x = np.stack([sizes, sizes], -1).astype(np.float32)[None]
    check(gpu, b, y, tmp_path, [{"x": x}], [FUNCTIONS[name](x.astype(np.float64) * [1, -1])], tolerance=1e-4)


def test_softmax_over_an_axis_of_any_length(gpu, tmp_path):
    rng, b = np.random.default_rng(0), Builder("fp32")
    y = b.op("Softmax", b.op("Mul", b.input("x", FLOAT, [1, "tokens", "options"]), b.constant([30])), axis=-1)
    inputs = [floats(rng, 1, rows, options) for rows, options in ((1, 1), (3, 2), (130, 255))]
    powers = [np.exp(30 * (x.astype(np.float64) - x.max(-1, keepdims=True))) for x in inputs]
    check(gpu, b, y, tmp_path, [{"x": x} for x in inputs], [p / p.sum(-1, keepdims=True) for p in powers])


def rotated(x, positions, frequencies, interleaved):
    """`x` is [tokens, heads, width]."""
    angles = np.outer(positions.astype(np.float32), frequencies).astype(np.float64)[:, None]
    half = x.shape[-1] // 2
    first, second = (slice(0, None, 2), slice(1, None, 2)) if interleaved else (slice(half), slice(half, None))
    turned = np.empty_like(x)
    turned[..., first] = x[..., first] * np.cos(angles) - x[..., second] * np.sin(angles)
    turned[..., second] = x[..., second] * np.cos(angles) + x[..., first] * np.sin(angles)
    return turned


def attended(q, k, v, visible, scale):
    k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
    scores = np.where(visible, np.einsum("qhd,khd->hqk", q, k) * scale, -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return np.einsum("hqk,khd->qhd", shares / shares.sum(-1, keepdims=True), v).reshape(1, len(q), -1)


def marks_of(rng, lengths, grouped):
    """In a grouped text, each option starts again from one position."""
    marks = {"segments": [], "positions": [], "groups": []}
    for segment, length in enumerate(lengths):
        groups = np.zeros(length, int)
        if grouped:
            groups[length // 4 : length // 2] = np.sort(rng.integers(1, 4, length // 2 - length // 4))
        places = np.arange(length)
        own = np.where(groups > 0, length // 4 + places - np.argmax(groups[:, None] == groups, axis=1), places)
        for name, values in zip(marks, ([segment] * length, own, groups), strict=True):
            marks[name] += list(values)
    return {name: np.array([values], np.int32) for name, values in marks.items()}


@pytest.mark.parametrize(
    ("count", "width", "radius", "grouped"),
    [
        (2, 64, 16, False),
        (3, 32, None, True),
        (2, 6, 3, True),
        (1, 12, 0, False),
        (1, 80, 31, False),
        (1, 256, None, False),
    ],
)
def test_an_encoders_attention(gpu, tmp_path, count, width, radius, grouped):
    rng, b, heads = np.random.default_rng(width), Builder("fp32"), Heads(count, width)
    joined = b.input("x", FLOAT, [1, "tokens", 3 * count * width])
    given = {name: b.input(name, INT32, [1, "tokens"]) for name in ("segments", "positions", "groups")}
    barriers = [masks.between_segments(b, given["segments"])]
    barriers += [masks.between_groups(b, given["groups"])] * grouped
    barriers += [masks.beyond_window(b, given["positions"], radius)] if radius is not None else []
    operators = FusedOperators(b)
    q, k, v = operators.rotary(b.input("rotary", INT64, [1, "tokens"]), heads, 1e4, 128)(joined)
    y = operators.attend(q, k, v, masks.attention_bias(b, barriers), heads, 0.3)
    runs, expected = [], []
    for lengths, size in (([1], 1), ([33, 1, 16, 47], 1), ([70], 4)):
        marks = marks_of(rng, lengths, grouped)
        x = floats(rng, 1, sum(lengths), 3 * count * width) * np.float32(size * (64 / width) ** 0.25)
        segments, positions, groups = (values.T for values in marks.values())
        visible = (segments == segments.T) & ((groups == groups.T) | (groups * groups.T == 0))
        visible &= abs(positions - positions.T) <= (999 if radius is None else radius)
        q, k, v = x[0].astype(np.float64).reshape(-1, 3, count, width).swapaxes(0, 1)
        q, k = (rotated(part, positions[:, 0], rope_frequencies(heads, 1e4), False) for part in (q, k))
        runs.append({"x": x, "rotary": marks["positions"].astype(np.int64), **marks})
        expected.append(attended(q, k, v, visible, 0.3))
    check(gpu, b, y, tmp_path, runs, expected, tolerance=1e-4)


@pytest.mark.parametrize(
    ("count", "shared", "width", "interleaved"),
    [(3, 1, 16, False), (4, 2, 8, True), (2, 2, 6, True), (2, 1, 72, False)],
)
def test_a_decoders_attention_over_caches_that_grow_and_branch(gpu, tmp_path, count, shared, width, interleaved):
    rng, b, heads = np.random.default_rng(width), Builder("fp32"), Heads(count, width)
    frequencies, columns = rope_frequencies(heads, 1e4), (count + 2 * shared) * width
    causal = CachedCausal(b, Geometry(heads, shared, frequencies, 320, interleaved))
    y = causal.rotate_and_attend(b.input("x", FLOAT, [1, "new", columns]), "0")
    # The cache outgrows its first 256 rows, and two later runs go back to one that was extended already.
    lengths, parents = [1, 18, 1, 236, 1, 2, 5, 1], [-1, 0, 1, 2, 3, 4, 1, 2]
    runs, histories, expected = [], [], []
    for length, parent in zip(lengths, parents, strict=True):
        x = floats(rng, 1, length, columns)
        history = np.concatenate([*([histories[parent]] if parent >= 0 else []), x[0]]).astype(np.float64)
        q, k, v = np.split(history.reshape(len(history), -1, width), [count, count + shared], axis=1)
        q, k = (rotated(part, np.arange(len(history)), frequencies, interleaved) for part in (q, k))
        histories.append(history)
        runs.append({"x": x, **cached_feeds([0] * length, len(history) - length)})
        expected.append(attended(q[-length:], k, v, np.tri(len(history), dtype=bool)[-length:], width**-0.5))
    check(gpu, b, y, tmp_path, runs, expected, ("single", "small"), parents=parents)


def test_a_step_that_would_need_too_many_bindings_binds_each_buffer_once(gpu, tmp_path):
    rng, b, heads = np.random.default_rng(0), Builder("fp32"), Heads(2, 12)
    frequencies, x = rope_frequencies(heads, 1e4), b.input("x", FLOAT, [1, "new", 24])
    causal = CachedCausal(b, Geometry(heads, 2, frequencies, 32, False))
    q, k, v = (b.op(name, x) for name in ("Tanh", "Sigmoid", "Relu"))
    y = causal.attend(causal.rotate(q), causal.rotate(k), v, "0")
    given = floats(rng, 1, 9, 24)
    q, k, v = (FUNCTIONS[name](given.reshape(9, 2, 12).astype(np.float64)) for name in ("tanh", "sigmoid", "relu"))
    q, k = (rotated(part, np.arange(9), frequencies, False) for part in (q, k))
    expected = attended(q, k, v, np.tri(9, dtype=bool), 12**-0.5)
    check(gpu, b, y, tmp_path, [{"x": given, **cached_feeds([0] * 9, 0)}], [expected], ("single", "small"))
