# Ablations of the lower bound, and ratios from target scores. methods.yaml has the full method.
banks:
  - {path: data/maths.jsonl, truth: data/maths-truth.jsonl}
options: {second_look: false}
grid:
  class:
    - {lower: HuggingFaceTB/SmolLM2-135M-Instruct, ratios: "0,0.333333,0.666667,1", max_tokens: 48}
    - {lower: data/conceptual, ratios: "0,0.333333,0.666667,1", max_tokens: 48}
    - {lower: data/procedural, ratios: "0,0.333333,0.666667,1", max_tokens: 48}
    - {ratios: "0,0.333333,0.666667,1", max_tokens: 48}
    - {population: data/targets.json}
