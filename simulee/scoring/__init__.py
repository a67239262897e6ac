"""A reply in, a status and a score out."""
