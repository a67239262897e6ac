"""Items, and one reader per bank format."""
