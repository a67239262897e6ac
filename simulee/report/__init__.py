"""What a person reads: the page, the workbook and the matrices."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from simulee.analysis.study import Study
from simulee.report.matrices import matrix_for_mirt, score_matrix
from simulee.report.page import page
from simulee.report.workbook import workbook

PAGE = "report.html"


def report_files(study: Study, record: dict[str, Any]) -> dict[str, bytes]:
    # Polars and the workbook's compression can use another core while the pages are written.
    with ThreadPoolExecutor(1) as beside:
        others = {
            "scores.csv": beside.submit(score_matrix, study),
            "mirt.csv": beside.submit(matrix_for_mirt, study),
            "report.xlsx": beside.submit(workbook, study, record),
        }
        pages = {
            PAGE: page(study, record, shareable=False),
            "report-shareable.html": page(study, record, shareable=True),
        }
        return pages | {name: content.result() for name, content in others.items()}
