"""The population over HTTP, on Ray Serve."""
