"""Respondus. People mix its habits with Aiken's, so that reader takes both."""

from simulee.items.formats.aiken import read

__all__ = ["SUFFIXES", "read"]

SUFFIXES = ()
