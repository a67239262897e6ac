"""`python -m cluster` is the `simulee` command, for `ray job submit`."""

from cluster.cli import main

main()
