"""What responses say about items and students."""
