"""Thin Ray shells around the engine."""
