# Difficulty by method, and order at 3 levels, with the default pair.
banks:
  - {path: data/maths.jsonl, truth: data/maths-truth.jsonl, limit: 40}
  - {path: data/history.jsonl, truth: data/history-truth.jsonl, by: grade, against: p_correct}
options: {students: 3, max_tokens: 48, second_look: false}
grid:
  method: [ps2, vanilla, prompted, knowledge, noise]
