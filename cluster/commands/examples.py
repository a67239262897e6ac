"""`simulee examples`: the checkout's examples/ folder, for those who have only the package."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from cluster.terminal import printable
from simulee.files import writing


def examples(
    folder: Annotated[Path, typer.Argument(metavar="DIR")] = Path("examples"),
) -> None:
    """Copy the example bank, errors and tutoring script into a folder."""
    for example in filter(lambda file: file.is_file(), files("simulee_examples").iterdir()):
        if (copy := folder / example.name).exists():
            print(printable(f"Left {copy} as it was."))
            continue
        with writing(copy):
            folder.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(example.read_bytes())
        print(printable(f"Wrote {copy}."))
