"""The engine on a GPU, with random weights. It needs only torch and transformers."""
