"""Real students' answers in, the same report out."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Literal

from simulee.analysis.study import study
from simulee.answers import read_answers
from simulee.collector import collector_paused
from simulee.items import Bank, read_bank
from simulee.publishing import publish
from simulee.runs import Run, RunFolder


@collector_paused()
def analyse(
    responses: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    bank: Bank | str | PathLike[str] | None = None,
    key: str | Path | None = None,
    blank: Literal["omitted", "absent"] | None = None,
    columns: Mapping[str, str] | None = None,
    values: Literal["scores", "letter", "from-0", "from-1", "text"] | None = None,
    began: float | None = None,
) -> Run:
    """Analyse a long or wide table of responses. With `out`, write the report there."""
    began = began or time.time()
    if isinstance(bank, str | PathLike):
        bank = read_bank(bank, ignore_media=True)  # real students saw the pictures
    sitting = read_answers(
        responses, bank=bank, key=key, blank=blank, columns=columns, values=values
    )
    started, source = time.time(), str(Path(responses).resolve())
    record = {"responses": source, "versions": {"simulee": version("simulee")}}
    with ExitStack() as stack:
        folder = None
        if out is not None:
            folder = stack.enter_context(RunFolder.open(out))
            folder.check_same_responses(source)
            folder.update(**record, finished=False)
        return publish(study(sitting), bank, record, folder, (began, started, started))
