"""Items, and one reader per bank format."""

from simulee.items.item import Bank, Item, ItemType, Skipped, Unsupported
from simulee.items.keys import KeyStyle
from simulee.items.reading import read_bank

__all__ = ["Bank", "Item", "ItemType", "KeyStyle", "Skipped", "Unsupported", "read_bank"]
