"""The cache, attention and decode steps on a GPU. All of it also runs, slowly, on a CPU."""
