"""The command line, and starting or joining Ray."""
