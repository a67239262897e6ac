"""A study's last step, for real and simulated students alike: the record, tables and report."""

import time
from dataclasses import asdict
from typing import Any

from simulee.analysis.study import Study
from simulee.analysis.summary import statuses
from simulee.items import Bank
from simulee.report import report_files
from simulee.runs import Run, RunFolder
from simulee.runs.outputs import FORMAT_VERSION, tables


def publish(
    study: Study,
    bank: Bank | None,
    record: dict[str, Any],
    folder: RunFolder | None,
    moments: tuple[float, float, float],
) -> Run:
    """`moments`: when the command began, and when generation started and finished."""
    responses, found, linked = study.sitting.responses, study.statistics, study.linked
    links = linked.links if linked else []
    record = (
        {"format_version": FORMAT_VERSION}
        | record
        | {
            "bank": source_of(bank),
            "finished": True,
            "counts": {status: study.items[status].sum() for status in statuses(responses)},
            "skipped": [vars(entry) for entry in bank.skipped] if bank else [],
            "warnings": list(bank.warnings) if bank else [],
            "analysis": {
                "alpha": found.alpha,
                "sem": found.sem,
                "rasch_spread": found.rasch and found.rasch.spread,
                "left_out": found.left_out,
                "links": [asdict(link) | {"verdict": str(link)} for link in links],
                "unmatched_anchors": list(linked.matched.unmatched) if linked else [],
                "notes": study.notes,
            },
        }
    )
    if folder:
        record["written"] = folder.write(
            tables(study.items, responses) | report_files(study, record)
        )
    began, started, finished = moments
    phases = {"start": started - began, "generate": finished - started}
    record["seconds"] = phases | {"analyse": time.time() - finished}
    if folder:
        folder.update(**record)
    return Run(study.items, responses, record)


def source_of(bank: Bank | None) -> str | None:
    return str(bank.path.resolve()) if bank and bank.path else None
