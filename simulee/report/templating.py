"""The templates, in which users' text is always escaped."""

from functools import cache
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from simulee.report.latex import excerpt, typeset


def template(name: str) -> Template:
    return _environment().get_template(name)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "typeset": typeset,
        "excerpt": excerpt,
        "percent": lambda share: "–" if share is None else f"{share:.0%}",
        "number": lambda value: "–" if value is None else f"{value:z.2f}".replace("-", "−"),
        "printable": lambda text: "".join(filter(str.isprintable, text)),
        "commas": "{:,}".format,
        "basename": lambda path: PurePath(path).name,
    }
    return environment
