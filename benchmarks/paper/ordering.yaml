# Accuracy by level. The maths runs of methods.yaml give it at 3 levels.
banks:
  - {path: data/maths.jsonl}
options: {max_tokens: 48, second_look: false}
grid:
  students: [5, 7]
  class:
    - {method: ps2}
    # These share no work between levels, so they sit fewer items.
    - {method: prompted, limit: 16}
    - {method: knowledge, limit: 16}
    - {method: noise, limit: 16}
