"""Every word that a student reads besides the item. A population keeps its own copy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wording:
    # Small models follow an example of short working where they ignore a request for it.
    working: str = (
        "You are a student sitting a test. Work each question out in one or two short sentences."
    )
    examples: tuple[tuple[str, str], ...] = ()
    no_working: str = "You are a student sitting a test. Give only the answer."
    open: str = "You are a student sitting a test. Answer in one or two short sentences."
    several_keys: str = "Choose every correct option."
    choice_cue: str = "Answer:"
    several_keys_cue: str = "The letters of the correct options:"
    numeric_cue: str = "Final answer, as a number:"
    short_text_cue: str = "Final answer, in a word or two:"
