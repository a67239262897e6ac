"""Starts vLLM on a pair, or on one model as it is."""

import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from transformers import AutoModelForCausalLM

from simulee.engine.bounds import Reader, loading, with_adapter
from simulee.engine.requests import Checkpoint
from simulee.engine.vllm import PAIR
from simulee.engine.vllm.checks import readers_of
from simulee.engine.vllm.engine import VllmEngine
from simulee.engine.vocabulary import width
from simulee.errors import SimuleeError

CONTEXT = 16_384  # vLLM will not start unless its cache could hold a whole one
_SILENT = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1"}
_DEFAULTS = {
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_LOGGING_LEVEL": "ERROR",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # so that it ends with its actor, however that ends
}


def load_vllm(
    upper: Checkpoint, lower: Checkpoint, dtype: str, gpus: int = 1, **settings: Any
) -> VllmEngine:
    """`gpus` is the tensor parallelism, and `settings` are more of vLLM's `EngineArgs`."""
    readers = readers_of(upper, lower, gpus)
    if not find_spec("vllm"):
        raise SimuleeError(
            "--engine vllm needs Linux and an extra. Install simulee[vllm], "
            "or run `uv sync --extra vllm`."
        )
    os.environ.update(_DEFAULTS | dict(os.environ) | _SILENT)
    if upper.adapter or lower.adapter:  # merged weights have a new path, so it would only grow
        os.environ["VLLM_DISABLE_COMPILE_CACHE"] = "1"
    from vllm import EngineArgs, LLMEngine
    from vllm.platforms import current_platform

    if current_platform.is_unspecified():
        raise SimuleeError("vLLM found no GPU. Use --engine torch.")
    context = min(CONTEXT, *(reader.context for reader in readers))
    with tempfile.TemporaryDirectory() as folder:
        model = _merged(upper, readers[0], Path(folder, "upper"))
        ours: dict[str, Any] = {"real_tokens": width(readers[0].tokenizer)}
        if upper.weights != lower.weights:
            ours["lower"] = _merged(lower, readers[1], Path(folder, "lower"))
            settings["hf_overrides"] = {"architectures": [PAIR]}
        arguments: dict[str, Any] = {
            "dtype": dtype,
            "max_model_len": context,
            "tensor_parallel_size": gpus,
            "distributed_executor_backend": "mp" if gpus > 1 else "uni",  # not a Ray of its own
            "enable_prefix_caching": True,
            "scheduling_policy": "priority",
            "logits_processors": ["simulee.engine.vllm.plugins:Mix"],
            "logprobs_mode": "processed_logits",
            "max_logprobs": -1,
            "additional_config": ours,
            "skip_tokenizer_init": True,
            "generation_config": "vllm",  # not a model's own penalties
            "disable_log_stats": True,
            "use_tqdm_on_load": False,
        }
        with loading(upper):
            inner = LLMEngine.from_engine_args(EngineArgs(model, **arguments | settings))
    engine = VllmEngine(readers, inner)
    engine.limit_context(context - 1)  # reading a law takes a token's room
    return engine


def _merged(checkpoint: Checkpoint, reader: Reader, folder: Path) -> str:
    """A folder of whole weights. Merging is in float32, which keeps an adapter's small changes."""
    if not checkpoint.adapter:
        return str(checkpoint.model)
    with loading(checkpoint):
        base = AutoModelForCausalLM.from_pretrained(checkpoint.model, dtype="float32")
        adapted = with_adapter(base, checkpoint.adapter, reader.tokenizer)
        adapted.merge_and_unload().save_pretrained(folder)
    return str(folder)
