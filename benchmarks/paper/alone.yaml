# Each of those lower bounds by itself.
banks:
  - {path: data/maths.jsonl}
options: {ratios: 1, second_look: false}
grid:
  bound:
    - {upper: "simulee:lower-135m", lower: "simulee:lower-135m"}
    - {upper: data/procedural, lower: data/procedural}
    - {upper: data/conceptual, lower: data/conceptual}
    - {upper: HuggingFaceTB/SmolLM2-135M-Instruct, lower: HuggingFaceTB/SmolLM2-135M-Instruct}
