"""Finds a bound's files and checks that they fit, without importing torch."""
