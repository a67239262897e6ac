"""The one exception that users are meant to see."""


class SimuleeError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""
