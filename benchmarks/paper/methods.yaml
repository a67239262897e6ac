# Difficulty by method. The science runs serve for realism too.
banks:
  - {path: data/maths.jsonl, truth: data/maths-truth.jsonl}
  - {path: data/history.jsonl, truth: data/history-truth.jsonl, by: grade, against: p_correct}
  - {path: data/domains.jsonl, truth: data/science-truth.jsonl}
  - {path: data/questions.jsonl, truth: data/science-truth.jsonl}
options: {students: 3, max_tokens: 48, second_look: false}
grid:
  method: [ps2, vanilla, prompted, knowledge, noise]
