# Ablations of the lower bound, under the default class. The first is the full method.
# benchmarks/lower_bound.py compares the untrained one.
banks:
  - {path: data/maths.jsonl, truth: data/maths-truth.jsonl}
options: {second_look: false}
grid:
  lower:
    - simulee:lower-135m
    - data/procedural
    - data/conceptual
