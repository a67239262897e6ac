# Accuracy by level. The other sweeps give it at 3 levels.
banks:
  # A baseline shares little work between levels, so with the default pair the sample is small.
  - {path: data/maths.jsonl, limit: 12}
options: {max_tokens: 48, second_look: false}
grid:
  students: [7, 5]
  method: [ps2, prompted, noise, knowledge]
