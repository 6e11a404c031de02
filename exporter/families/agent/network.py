"""A LocalAgent model in PyTorch: the reference that graphs are held to. Parameter names are the checkpoint's."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabship.exporter.families.agent.config import BYTE_VALUES, ROUTES, BackboneConfig, Mixer


def _linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)


class _Attention(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        width, head = config.d_model, config.head_width
        self._head_width = head
        self.q, self.o = _linear(width, width), _linear(width, width)
        self.k, self.v = (_linear(width, config.n_kv_heads * head) for _ in range(2))
        self.q_norm, self.k_norm = (
            nn.RMSNorm(head, config.norm_eps) if config.qk_norm else nn.Identity() for _ in range(2)
        )

    def forward(self, x: Tensor, turns: Tensor) -> Tensor:
        def rotated(heads: Tensor) -> Tensor:
            # Neighbouring channels are the two parts of a complex number.
            return torch.view_as_real(torch.view_as_complex(heads.unflatten(-1, (-1, 2))) * turns).flatten(-2)

        q, k, v = (layer(x).unflatten(-1, (-1, self._head_width)) for layer in (self.q, self.k, self.v))
        q, k, v = (heads.transpose(1, 2) for heads in (rotated(self.q_norm(q)), rotated(self.k_norm(k)), v))
        context = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return cast(Tensor, self.o(context.transpose(1, 2).flatten(2)))


class _Convolution(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        width = config.d_model
        self.in_proj, self.out_proj = _linear(width, 3 * width), _linear(width, width)
        self.conv = nn.Conv1d(width, width, config.conv_kernel, groups=width, bias=False)

    def forward(self, x: Tensor, _turns: Tensor) -> Tensor:
        gate_in, gate_out, values = self.in_proj(x).chunk(3, dim=-1)
        padded = functional.pad((gate_in * values).transpose(1, 2), (self.conv.kernel_size[0] - 1, 0))
        return cast(Tensor, self.out_proj(gate_out * self.conv(padded).transpose(1, 2)))


class _FeedForward(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        self.gate, self.up = (_linear(config.d_model, config.ffn_hidden) for _ in range(2))
        self.down = _linear(config.ffn_hidden, config.d_model)

    def forward(self, x: Tensor) -> Tensor:
        return cast(Tensor, self.down(functional.silu(self.gate(x)) * self.up(x)))


class _Block(nn.Module):
    def __init__(self, config: BackboneConfig, mixer: Mixer) -> None:
        super().__init__()
        self.attn_norm, self.ffn_norm = (nn.RMSNorm(config.d_model, config.norm_eps) for _ in range(2))
        self.attn = _Attention(config) if mixer == "attn" else _Convolution(config)
        self.ffn = _FeedForward(config)

    def forward(self, x: Tensor, turns: Tensor) -> Tensor:
        x = x + self.attn(self.attn_norm(x), turns)
        return cast(Tensor, x + self.ffn(self.ffn_norm(x)))


class Backbone(nn.Module):
    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        self.config = config
        width, embed = config.d_model, config.embed_width
        self.embed = nn.Embedding(BYTE_VALUES, embed)
        self.in_proj = _linear(embed, width) if embed != width else nn.Identity()
        self.loop_embed = nn.Parameter(torch.zeros(config.n_loops, width)) if config.n_loops > 1 else None
        self.blocks = nn.ModuleList(_Block(config, mixer) for mixer in config.mixers)
        self.norm = nn.RMSNorm(width, config.norm_eps)
        self.out_proj = _linear(width, embed) if embed != width else nn.Identity()
        self.lm_head = None if config.tie_embeddings else _linear(embed, BYTE_VALUES)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the hidden states for `ids`, which is [batch, bytes] and may be padded on the right."""
        head = self.config.head_width
        frequencies = self.config.rope_theta ** (-torch.arange(0, head, 2, dtype=torch.float64) / head)
        angles = torch.outer(torch.arange(ids.shape[1]).float(), frequencies.float())[:, None]
        turns = torch.polar(torch.ones_like(angles), angles)
        x = self.in_proj(self.embed(ids))
        for loop, indices in enumerate(self.config.schedule()):
            if self.loop_embed is not None:
                x = x + self.loop_embed[loop]
            for index in indices:
                x = self.blocks[index](x, turns)
        hidden = self.norm(x)
        return functional.linear(self.out_proj(hidden), (self.lm_head or self.embed).weight), hidden


class RouteHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc = nn.Linear(width, len(ROUTES))

    def forward(self, features: Tensor) -> Tensor:
        return cast(Tensor, self.fc(features))


class Selector(nn.Module):
    def __init__(self, width: int, hash_width: int, projection: int) -> None:
        super().__init__()
        self.q_proj, self.t_proj = nn.Linear(width, projection), nn.Linear(hash_width, projection)

    def forward(self, features: Tensor, hashed_tools: Tensor) -> Tensor:
        """Each tool's cosine with the request."""
        tools = functional.normalize(self.t_proj(hashed_tools), dim=-1)
        return functional.normalize(self.q_proj(features), dim=-1) @ tools.T


class PointerHead(nn.Module):
    def __init__(self, width: int, arguments: int) -> None:
        super().__init__()
        self.arg_emb = nn.Embedding(arguments, width)
        self.start, self.end = _linear(width, width), _linear(width, width)

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The scores for where each argument starts and ends, both [..., bytes, arguments]."""
        return hidden @ self.start(self.arg_emb.weight).T, hidden @ self.end(self.arg_emb.weight).T
