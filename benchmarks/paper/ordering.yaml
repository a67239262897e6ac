# Accuracy by level, with a small pair on sums that it can do. Vanilla has no levels.
banks:
  - {path: data/sums.jsonl}
options: {upper: HuggingFaceTB/SmolLM2-360M-Instruct, max_tokens: 32, second_look: false}
grid:
  students: [5, 7]
  method: [ps2, prompted, knowledge, noise]
