"""Word's equations (OMML) as LaTeX."""

from lxml.etree import _Element as Element

from simulee.items.mathml import ACCENTS, ESCAPES, grouped, tag_of
from simulee.items.word.styles import value

# The LaTeX for each structure, given its parts by name.
_LAYOUTS = {
    "f": r"\frac{{{num}}}{{{den}}}",
    "ssup": "{base}{sup}",
    "ssub": "{base}{sub}",
    "ssubsup": "{base}{sub}{sup}",
    "spre": "{{}}{sub}{sup}{base}",
    "rad": r"\sqrt{deg}{{{e}}}",
    "func": "{fname} {e}",
    "limlow": "{base}_{{{lim}}}",
    "limupp": r"\overset{{{lim}}}{{{e}}}",
    "borderbox": r"\boxed{{{e}}}",
}
_PARTS = ("e", "num", "den", "sub", "sup", "deg", "fname", "lim")
_WRAPPERS = {"sub": "_{{{}}}", "sup": "^{{{}}}", "deg": "[{}]"}
_MAX_DEPTH = 100


def to_latex(element: Element, depth: int = 0) -> str:
    tag = tag_of(element)
    if tag == "t":
        return (element.text or "").translate(ESCAPES)
    if tag.endswith("pr") or tag in ("del", "movefrom", "phant") or depth > _MAX_DEPTH:
        return ""
    children = [(tag_of(child), to_latex(child, depth + 1)) for child in element]
    parts = dict.fromkeys(_PARTS, "") | dict(children)
    parts |= {name: form.format(parts[name]) for name, form in _WRAPPERS.items() if parts[name]}
    cells = [text for name, text in children if name in ("e", "mr")]

    def sign(name: str, default: str) -> str:
        given = value(element, f"{element.tag.rpartition('}')[2]}Pr/{name}")
        return default if given is None else given

    match tag:
        case "f" if sign("type", "") == "noBar":
            return rf"{{{parts['num']} \atop {parts['den']}}}"
        case "d":
            between = sign("sepChr", "|").join(cells)
            return (
                sign("begChr", "(").translate(ESCAPES)
                + between
                + sign("endChr", ")").translate(ESCAPES)
            )
        case "nary":
            return f"{sign('chr', '∫')}{parts['sub']}{parts['sup']} {parts['e']}"
        case "acc":
            return rf"\{ACCENTS.get(sign('chr', '^'), 'hat')}{{{parts['e']}}}"
        case "bar":
            return rf"\{'over' if sign('pos', 'bot') == 'top' else 'under'}line{{{parts['e']}}}"
        case "m" | "eqarr":
            return r"\begin{matrix}" + r" \\ ".join(cells) + r"\end{matrix}"
        case "mr":
            return " & ".join(cells)
    if tag in _LAYOUTS:
        return _LAYOUTS[tag].format_map(parts | {"base": grouped(parts["e"])})
    return "".join(text for _, text in children)
