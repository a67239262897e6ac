"""The PS² paper's comparisons, as sweeps. docs/paper.md has the commands and the tables."""
