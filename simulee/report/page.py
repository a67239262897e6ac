"""report.html: one file, with its scripts inside it and the network shut off."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from plotly.offline import get_plotlyjs

from simulee.analysis.study import Study
from simulee.report import words
from simulee.report.charts import charts
from simulee.report.items import names, views, worst_first
from simulee.report.templating import template
from simulee.students.population import Population


def page(study: Study, record: dict[str, Any], *, shareable: bool) -> bytes:
    items = views(study, shareable)
    columns = [name for name in words.FIGURES if name in study.items and study.items[name].count()]
    if not study.simulation:
        columns.remove("difficulty")  # it would only repeat the share correct
    population = study.simulation and study.simulation.population
    source = record.get("responses") or record.get("bank")
    scripts = _scripts()
    hashes = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    content = template("page.html").render(
        study=study,
        record=record,
        shareable=shareable,
        title=PurePath(source).name if source and not shareable else "",
        population=population,
        default_class=population == Population(),
        items=items.values(),
        review=[items[i] for i in worst_first(study) if i in items],
        columns=columns,
        charts=charts(study, names(study, shareable)),
        words=words,
        scripts=scripts,
        script_hashes=" ".join(f"'sha256-{digest}'" for digest in hashes),
    )
    return content.encode(errors="replace")


@cache
def _scripts() -> list[str]:
    """The table's script comes first, so that it works while the large plotting library loads."""
    own = [
        files(__package__).joinpath("templates", name).read_text("utf-8")
        for name in ("table.js", "charts.js")
    ]
    return [own[0], get_plotlyjs(), own[1]]
