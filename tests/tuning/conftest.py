import json

import pytest

from tests import tiny


@pytest.fixture(scope="session")
def tied(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("tied"), seed=4, tie_word_embeddings=True)


@pytest.fixture(scope="session")
def dialogues(tmp_path_factory):
    """Students who always say the same few words, so that a tiny model can learn them."""
    rows = [
        {
            "question": f"What is {n} + {n}?",
            "turns": [
                {"role": role, "text": text}
                for turn in range(1 + n % 3)
                for role, text in (
                    ("tutor", "Try again. " * (1 + 9 * turn)),
                    ("student", "It is 12"),
                )
            ],
        }
        for n in range(14)
    ]
    file = tmp_path_factory.mktemp("dialogues") / "dialogues.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    return file
