"""Speed and memory. docs/benchmarks.md has the commands and the figures."""
