# Accuracy at 5 and 7 levels, as science.yaml has it at 3. Vanilla has no levels.
banks:
  - {path: data/domains.jsonl, limit: 16}
options:
  upper: HuggingFaceTB/SmolLM2-360M-Instruct
  scorer: HuggingFaceTB/SmolLM2-135M-Instruct
  max_tokens: 48
  second_look: false
grid:
  students: [5, 7]
  method: [ps2, prompted, knowledge, noise]
