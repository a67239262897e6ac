"""vLLM feeds both bounds one sequence of tokens. A pair that needs more is refused here."""

import json

from simulee.engine.bounds import Reader
from simulee.engine.requests import Checkpoint, Message
from simulee.engine.vocabulary import real_tokens
from simulee.errors import SimuleeError

_TURNS = [Message(role, "Text") for role in ("system", "user", "assistant", "user")]


def readers_of(upper: Checkpoint, lower: Checkpoint, gpus: int = 1) -> list[Reader]:
    """It reads no weights."""
    first, second = readers = [Reader(upper), Reader(lower, lower=True)]
    for bound, heads in (upper, first.heads), (lower, second.heads):
        if heads % gpus:
            raise SimuleeError(
                f"{bound.name} has {heads} attention heads, which {gpus} GPUs cannot share. "
                "Choose a --tensor-parallel that divides both bounds' heads."
            )
    if first.has_modes or second.has_modes or _is_activated(upper) or _is_activated(lower):
        why = "it cannot switch a [hal] model or an activated adapter on and off"
    elif real_tokens(first.tokenizer) != real_tokens(second.tokenizer):
        why = "they have different vocabularies"
    elif first.renderer.render(_TURNS) != second.renderer.render(_TURNS):
        why = "they have different chat templates or prefixes"
    elif first.window != second.window:  # its cache has one for the whole engine
        why = "they have different sliding windows"
    else:
        return readers
    names = " over ".join(dict.fromkeys([upper.name, lower.name]))
    raise SimuleeError(f"vLLM cannot run {names}: {why}. Use --engine torch.")


def _is_activated(checkpoint: Checkpoint) -> bool:
    file = checkpoint.adapter and checkpoint.adapter / "adapter_config.json"
    return bool(file and json.loads(file.read_bytes()).get("alora_invocation_tokens"))
