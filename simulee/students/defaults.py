"""The default class. docs/validity.md has the figures behind it."""

UPPER = "HuggingFaceTB/SmolLM3-3B"
STOCK_LOWER = "HuggingFaceTB/SmolLM2-135M-Instruct"
LOWER = "simulee:lower-135m"  # that model, with an adapter that comes in this package
RATIOS = (0.05, 0.15, 0.25, 0.4, 1.0)  # spaced by accuracy, which rises mostly below 0.5
MAX_TOKENS = 96
