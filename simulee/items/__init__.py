"""Items, and one reader per bank format."""

from simulee.items.item import Bank, Item, ItemType, Skipped
from simulee.items.keys import KeyStyle
from simulee.items.reading import read_bank

__all__ = ["Bank", "Item", "ItemType", "KeyStyle", "Skipped", "read_bank"]
