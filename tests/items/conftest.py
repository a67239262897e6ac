import json

import pytest

from simulee.items import read_bank


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read CSV text, or a list of objects, as a bank."""
    folder = tmp_path_factory.mktemp("banks")

    def read(content, name=None, **options):
        text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        path = folder / (name or ("bank.csv" if isinstance(content, str) else "bank.jsonl"))
        path.write_text(text, encoding="utf-8")
        return read_bank(path, **options)

    return read
