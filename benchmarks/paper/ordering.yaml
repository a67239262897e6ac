# Accuracy by level. The maths runs of methods.yaml give it at 3 levels.
banks:
  - {path: data/maths.jsonl}
options: {limit: 24, max_tokens: 48, second_look: false}
grid:
  students: [5, 7]
  method: [ps2, prompted, knowledge, noise]
