"""`python -m cluster` is the `simulee` command, for `ray job submit`."""

import sys
from pathlib import Path

# Python looks in the working folder first, where a user may have a serve.py of their own.
sys.path.insert(0, str(Path(__file__).parents[1]))

from cluster.cli import main

main()
