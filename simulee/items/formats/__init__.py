"""One module a bank format. `simulee/items/reading.py` lists them."""
