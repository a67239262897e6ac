# Evenly spaced ratios, against those that `calibrate` finds for target scores.
banks:
  - {path: data/maths.jsonl, truth: data/maths-truth.jsonl}
options: {second_look: false}
grid:
  class:
    - {students: 3, max_tokens: 48}
    - {population: data/targets.json}
