# Difficulty, order and realism by method on open questions, with a small pair.
banks:
  - {path: data/domains.jsonl, truth: data/science-truth.jsonl}
  - {path: data/questions.jsonl, truth: data/science-truth.jsonl}
options:
  upper: HuggingFaceTB/SmolLM2-360M-Instruct
  scorer: HuggingFaceTB/SmolLM2-135M-Instruct # only as the cheapest: tables.py marks them anew
  students: 3
  max_tokens: 48
  second_look: false
grid:
  method: [ps2, vanilla, prompted, knowledge, noise]
