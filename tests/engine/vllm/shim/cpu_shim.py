"""Lets vLLM's CUDA wheel run on a CPU, far too slowly for anything but tests.

The folder beside this file makes it a plugin of each of vLLM's processes. Only the compiled
kernels, which that wheel lacks, are replaced. The scheduler and sampler are vLLM's own.
"""

import torch
import torch.nn.functional as F

SMALL = {
    "enforce_eager": True,
    "kv_cache_memory_bytes": 2**28,
    "max_num_seqs": 16,
    "max_num_batched_tokens": 512,
    "block_size": 32,
}


def install():
    from vllm import EngineArgs, _cpu_ops

    torch.library.define("_C::init_cpu_memory_env", "(int[] nodes) -> ()")
    torch.library.impl("_C::init_cpu_memory_env", "default", lambda nodes: None)
    _cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
    _cpu_ops.cpu_attn_reshape_and_cache = store
    _cpu_ops.cpu_attention_with_kv_cache = attend
    _cpu_ops.cpu_topk_topp_exact = truncate
    configure = EngineArgs.create_engine_config

    def configure_small(arguments, *more):
        vars(arguments).update(SMALL)
        arguments.compilation_config.custom_ops = ["none"]
        return configure(arguments, *more)

    EngineArgs.create_engine_config = configure_small


def truncate(logits, k, p):
    from vllm.v1.sample.ops.topk_topp_sampler import apply_top_k_top_p_pytorch

    logits.copy_(apply_top_k_top_p_pytorch(logits, k, p))


def store(keys, values, key_cache, value_cache, slots, *_, **__):
    """A cache is [blocks, heads, tokens in a block, width]."""
    (rows,) = (slots >= 0).nonzero(as_tuple=True)
    block, place = slots[rows] // key_cache.shape[2], slots[rows] % key_cache.shape[2]
    key_cache[block, :, place], value_cache[block, :, place] = keys[rows], values[rows]


def attend(*, query, key_cache, value_cache, output, scale, block_table, **given):
    edges, size = given["query_start_loc"].tolist(), key_cache.shape[2]
    for n, length in enumerate(given["seq_lens"].tolist()):
        rows, places = slice(edges[n], edges[n + 1]), torch.arange(length)
        if count := len(query[rows]) if length else 0:
            held = block_table[n, places // size].long(), slice(None), places % size
            heads = (x.transpose(0, 1) for x in (query[rows], key_cache[held], value_cache[held]))
            output[rows] = F.scaled_dot_product_attention(
                *heads, places <= places[-count:, None], scale=scale, enable_gqa=True
            ).transpose(0, 1)
