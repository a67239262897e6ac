"""What a person reads: the page, the workbook and the matrices."""

from typing import Any

from simulee.analysis.study import Study
from simulee.report.matrices import matrix_for_mirt, score_matrix
from simulee.report.page import page
from simulee.report.workbook import workbook

PAGE = "report.html"


def report_files(study: Study, record: dict[str, Any]) -> dict[str, bytes]:
    return {
        PAGE: page(study, record, shareable=False),
        "report-shareable.html": page(study, record, shareable=True),
        "report.xlsx": workbook(study, record),
        "scores.csv": score_matrix(study),
        "mirt.csv": matrix_for_mirt(study),
    }
