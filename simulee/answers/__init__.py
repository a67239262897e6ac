"""Real students' answers, from the tables that people keep them in."""

from simulee.answers.reading import read_answers

__all__ = ["read_answers"]
