"""Populations, and how an item is put to one."""
