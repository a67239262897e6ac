import pytest

from simulee.items import read_bank
from tests.items.xml.writers import zipped


@pytest.fixture(scope="session")
def bank_of(tmp_path_factory):
    """Read XML, or a zip of files given by name."""
    folder = tmp_path_factory.mktemp("xml")

    def bank_of(content, name=None, **options):
        is_zip = isinstance(content, dict)
        path = folder / (name or ("bank.zip" if is_zip else "bank.xml"))
        data = zipped(content) if is_zip else content
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_bank(path, **options)

    return bank_of
