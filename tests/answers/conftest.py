import pytest

from simulee.answers import read_answers
from simulee.items import Bank, Item


@pytest.fixture
def read(tmp_path):
    """Read a table whose rows are separated by " / "."""

    def read(rows, name="t.csv", **options):
        (path := tmp_path / name).write_text(rows.replace(" / ", "\n"), encoding="utf-8")
        return read_answers(path, **options)

    return read


@pytest.fixture
def bank():
    return Bank(
        (
            Item("fr", "single_choice", "Capital of France?", ("Rome", "Paris", "N/A"), ("B",)),
            Item(
                "primes", "multiple_keys", "Tick the primes.", ("two", "four", "five"), ("A", "C")
            ),
            Item("half", "numeric", "What is 1 over 2?", keys=("0.5",)),
            Item("gas", "short_text", "Which gas do we need?", keys=("oxygen",)),
            Item("why", "open", "Why is the sky blue?", keys=("Scattering.",)),
        )
    )
