# The default class on the whole sets, for docs/validity.md.
banks:
  - {path: data/all-maths.jsonl, truth: data/maths-truth.jsonl}
  - {path: data/all-history.jsonl, truth: data/history-truth.jsonl, by: grade, against: p_correct}
  - {path: data/domains.jsonl, truth: data/science-truth.jsonl}
  - {path: data/questions.jsonl, truth: data/science-truth.jsonl}
options: {second_look: false}
