"""Flash attention over trees whose nodes lie anywhere in a pool. `plan.py` has its tables."""

import torch
import triton
import triton.language as tl
from torch import Tensor

TILE = 64  # queries that one program holds: rows of a tree, times the heads that share keys
_NO_WINDOW = 2**30


def tree_attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    tables: tuple[Tensor, ...],
    scale: float | None,
    window: int | None,
) -> Tensor:
    """query: [rows, heads, width]; keys and values: [slots, key heads, width]."""
    rows, tiles, nodes = tables
    query, (_, heads, width) = query.contiguous(), keys.shape
    output = torch.zeros_like(query)
    attend[len(tiles), heads](
        *(query, keys, values, output, rows, tiles, nodes),
        width**-0.5 if scale is None else scale,
        window or _NO_WINDOW,
        **sizes(heads, query.shape[1] // heads, width, query.element_size()),
    )
    return output[None]


def sizes(heads: int, sharing: int, width: int, value_bytes: int) -> dict[str, int]:
    padded = max(16, triton.next_power_of_2(width))
    block = max(16, min(64, 2**14 // (padded * value_bytes)))  # to fit a small GPU's shared memory
    return dict(HEADS=heads, SHARING=sharing, WIDTH=width, PADDED=padded, TILE=TILE, BLOCK=block)  # noqa: C408


@triton.jit
def attend(  # type: ignore[no-untyped-def]
    queries,
    keys,
    values,
    output,
    rows,
    tiles,
    nodes,
    scale,
    window,
    HEADS: tl.constexpr,
    SHARING: tl.constexpr,
    WIDTH: tl.constexpr,
    PADDED: tl.constexpr,
    TILE: tl.constexpr,
    BLOCK: tl.constexpr,
):
    tile, head = tiles + 4 * tl.program_id(0), tl.program_id(1)
    first_node, node_count = tl.load(tile + 2), tl.load(tile + 3)
    lane, column = tl.arange(0, TILE), tl.arange(0, PADDED)
    row, is_row = tl.load(tile) + lane // SHARING, lane // SHARING < tl.load(tile + 1)
    position = tl.load(rows + 4 * row + 1, is_row, 0)[:, None]
    bit = tl.load(rows + 4 * row + 3, is_row, 0)[:, None]
    cell = ((row * HEADS + head) * SHARING + lane % SHARING)[:, None] * WIDTH + column[None, :]
    is_cell = is_row[:, None] & (column < WIDTH)[None, :]
    query = tl.load(queries + cell, is_cell, 0.0)

    peak = tl.full([TILE], -1e30, tl.float32)
    total = tl.zeros([TILE], tl.float32)
    mixed = tl.zeros([TILE, PADDED], tl.float32)
    for start in range(0, node_count, BLOCK):
        is_node = start + tl.arange(0, BLOCK) < node_count
        node = nodes + 3 * (first_node + start + tl.arange(0, BLOCK))
        slot = tl.load(node, is_node, 0).to(tl.int64)
        held = (slot * HEADS + head)[:, None] * WIDTH + column[None, :]
        is_held = is_node[:, None] & (column < WIDTH)[None, :]
        distance = position - tl.load(node + 1, is_node, 0)[None, :]
        descends = (tl.load(node + 2, is_node, 0)[None, :] >> bit) & 1
        visible = (descends != 0) & (distance >= 0) & (distance < window)

        key = tl.load(keys + held, is_held, 0.0)
        scores = tl.dot(query, tl.trans(key), input_precision="ieee") * scale
        scores = tl.where(visible, scores, float("-inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, fading = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        value = tl.load(values + held, is_held, 0.0)
        mixed = mixed * fading[:, None]
        mixed = tl.dot(weights.to(value.dtype), value, mixed, input_precision="ieee")
        total, peak = total * fading + tl.sum(weights, 1), higher
    mixed = mixed / tl.maximum(total, 1e-30)[:, None]
    tl.store(output + cell, mixed.to(output.dtype.element_ty), is_cell)
