"""The one exception that users are meant to see."""


class SimuleeError(Exception):
    """Something that the user can put right. The message names the cause and the remedy."""


def gist(error: object) -> str:
    """The first line of a library's error, short enough to quote."""
    return str(error).strip().partition("\n")[0][:300]


def ending(error: object) -> str:
    """The last line of a traceback that Ray passed on as text."""
    return gist(str(error).strip().rpartition("\n")[2])
