"""vLLM as an engine. `checks` says which pairs it can run, and needs no vLLM itself."""

PAIR = "SimuleePairForCausalLM"


def register() -> None:
    """Each of vLLM's processes calls this, through the `vllm.general_plugins` entry point."""
    from vllm import ModelRegistry

    ModelRegistry.register_model(PAIR, "simulee.engine.vllm.plugins:Pair")
