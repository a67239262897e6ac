"""Fine-tuning with DeepSpeed under Ray Train: the lower bound, the scorer and [hal] models."""
