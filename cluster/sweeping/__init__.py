"""A grid of simulations, from a YAML file to one table."""
