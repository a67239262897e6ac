"""MathML as LaTeX, which models read far better."""

import re

from lxml.etree import _Element as Element

_MAX_DEPTH = 100
# The LaTeX for each layout element, given its children in order.
_LAYOUTS = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{base}^{{{1}}}",
    "msub": "{base}_{{{1}}}",
    "msubsup": "{base}_{{{1}}}^{{{2}}}",
    "munderover": "{base}_{{{1}}}^{{{2}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
}
ACCENTS = {
    **dict.fromkeys("¯‾_―-\u0305", "overline"),
    **dict.fromkeys("→⇀\u20d7", "vec"),
    **dict.fromkeys("^ˆ\u0302", "hat"),
    **dict.fromkeys("~˜", "tilde"),
    **dict.fromkeys(".˙", "dot"),
}
_ENCLOSURES = {"radical": "sqrt", "top": "overline", "bottom": "underline", "box": "boxed"}
_OPERATORS = {  # of content MathML
    "plus": "+", "minus": "-", "times": r"\times ", "divide": "/", "eq": "=", "neq": "≠",
    "lt": "<", "gt": ">", "leq": "≤", "geq": "≥",
}  # fmt: skip
_SILENT = {"annotation", "annotation-xml", "mphantom", "none", "mprescripts"}
ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "{}%#&$"} | dict.fromkeys("\u2061\u2062\u2063\u2064", "")
)
_ATOM = re.compile(r"[\d.]+|\\?[A-Za-z]+ ?|.|\([^()]*\)|")


def tag_of(element: Element) -> str:
    """An element's name in lower case, less its namespace or prefix. A comment has none."""
    tag = element.tag
    return tag.rpartition("}")[2].rpartition(":")[2].lower() if isinstance(tag, str) else ""


def to_latex(math: Element, depth: int = 0) -> str:
    tag = tag_of(math)
    if not tag or tag in _SILENT:
        return ""
    children = [child for child in math if tag_of(child)]
    for child in children:
        is_tex = re.search(r"tex\b", child.get("encoding", "").lower())
        if tag_of(child) == "annotation" and is_tex and (child.text or "").strip():
            return child.text.strip()
    if not children or depth > _MAX_DEPTH:
        return _token(tag, " ".join("".join(math.itertext()).split()))
    parts = [to_latex(child, depth + 1) for child in children]
    if tag == "mover" and parts[-1] in ACCENTS:
        return rf"\{ACCENTS[parts[-1]]}{{{parts[0]}}}"
    if tag == "mfrac" and re.fullmatch(r"0[.0]*[a-z]*", math.get("linethickness", "")):
        return "{" + r" \atop ".join(parts) + "}"
    if tag in _LAYOUTS:
        return _LAYOUTS[tag].format(*parts, "", "", base=grouped(parts[0]))
    return _row(math, [tag_of(child) for child in children], parts)


def _token(tag: str, text: str) -> str:
    text = text.translate(ESCAPES)
    if tag == "mspace":
        return r"\ "
    if tag in ("mtext", "ms"):
        return rf"\text{{ {text} }}" if text else r"\ "
    return f" {text} " if len(text) > 1 and text.isalpha() else text  # sin x, not sinx


def grouped(latex: str) -> str:
    return latex.strip() if _ATOM.fullmatch(latex.strip()) else f"{{{latex}}}"


def _row(math: Element, tags: list[str], parts: list[str]) -> str:
    """An element that takes any number of children."""
    row = "".join(parts)
    match tag_of(math):
        case "msqrt":
            return rf"\sqrt{{{row}}}"
        case "menclose":
            notation = math.get("notation", "longdiv")
            if notation == "longdiv":
                return rf"\overline{{){row}}}"
            command = "cancel" if "strike" in notation else _ENCLOSURES.get(notation, "boxed")
            return rf"\{command}{{{row}}}"
        case "mfenced":
            between = math.get("separators", ",").strip()[:1]
            left, right = math.get("open", "("), math.get("close", ")")
            return left.translate(ESCAPES) + between.join(parts) + right.translate(ESCAPES)
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr" | "mlabeledtr":
            return " & ".join(parts)
        case "mstack" | "mlongdiv":
            return r" \\ ".join(parts)
        case "mmultiscripts":
            split = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
            before = _scripts(parts[split + 1 :])
            return (before and "{}" + before) + grouped(parts[0]) + _scripts(parts[1:split])
        case "apply":
            return _applied(tags[0], parts[0], parts[1:])
    return row


def _scripts(parts: list[str]) -> str:
    return "".join(f"{'_^'[place % 2]}{{{part}}}" for place, part in enumerate(parts) if part)


def _applied(operator: str, function: str, operands: list[str]) -> str:
    if operator == "power" and len(operands) == 2:
        return f"{grouped(operands[0])}^{{{operands[1]}}}"
    if sign := _OPERATORS.get(operator):
        return f"({sign if len(operands) == 1 else ''}{sign.join(operands)})"
    return f" {function or operator}({', '.join(operands)})"
