"""Read the option that a student names in writing."""

import re

_MARKUP = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\b|\\[()\[\]]|[*_`${}\"“”]")
_NAME = r"(?i:option|choice|letter)"
# Not part of a word, a contraction, a unit or an abbreviation: Don't, I'm, °C, e.g.
_LETTER = r"(?<![\w°])(?<!\w['’.-])(?P<letter>[A-Za-z])(?!\w|['’.+-]\w|[+#])"
_RIGHT = r"(?:correct|right|best|answer)\b"
_LEAD_IN = re.compile(
    r"(?:\b(?:answer|option|choice)(?: (?:is|must be|should be|would be)|\s?[:=])"
    r"|\b(?:it is|it['’]s|it must be|choose|pick|select|go with|therefore|thus|hence|so)\b,?"
    rf"|\\boxed)[\s:]*(?:(?:clearly|probably|actually|likely|the) )?(?:{_NAME} )?[(\[]?$",
    re.IGNORECASE,
)
_VERDICT = re.compile(rf"[)\]]? (?:is|must be|seems) (?:the )?{_RIGHT}", re.IGNORECASE)
_DENIED_BEFORE = re.compile(rf"(?:\bnot|n['’]t|\bnor|\bexcept)(?: \w+)? (?:{_NAME} )?\(?$", re.I)
_DENIED_AFTER = re.compile(
    r"[)\]]?(?:\? ?no\b| (?:is|are) (?:not|wrong|incorrect|false)\b| isn['’]t| can(?:not|['’]t))",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r"[)\]]?(?:,? (?:or|and) |/|, )\(?[A-Z]\b(?!['’]| (?!because|or|and)\w)")
_RUNS_ON = re.compile(r" (?!(?:because|since|as|is|and|or|which)\b)[\w=+×<>]")
_GIVES_UP = re.compile(r"answer\s?: ?(?:i )?(?:do(?:n['’]?t| not) know|not sure|no idea)", re.I)
_CONTEXT = 60  # characters read either side of a letter


def written_choice(text: str, letters: str) -> str | None:
    """The option that a free text finally commits to, or None if it commits to no single one."""
    text = _plain(text)
    statements: dict[int, str | None] = {end.start(): None for end in _GIVES_UP.finditer(text)}
    denied: dict[str | None, int] = {}  # where each letter was last ruled out
    mentions = set()
    for found in re.finditer(_LETTER, text):
        written, at = found["letter"], found.start()
        before, after = text[max(0, at - _CONTEXT) : at], text[at + 1 : at + _CONTEXT]
        letter = written.upper()
        if letter not in letters or _DENIED_BEFORE.search(before):
            continue
        if _DENIED_AFTER.match(after):
            denied[letter] = at
            continue
        opens_line = re.search(r"(?:^|\n)[(\[]?$", before) is not None
        labelled = re.search(rf"(?:{_NAME} |(?<!\w)[(\[])$", before) is not None
        lead_in = _LEAD_IN.search(before)
        if _RUNS_ON.match(after) and not labelled:
            continue  # "A car moves", "so b = 3"
        # "So B is 5 cm from A" is still working.
        if (lead_in and not after.startswith(" is ")) or _VERDICT.match(after):
            hedged = _ALTERNATIVE.match(after) or re.search(r"\b[A-Z]\)? (?:or|and) \(?$", before)
            statements[at] = None if hedged else letter
        elif opens_line and re.fullmatch(r"[)\].!\s]*", after):
            statements[at] = letter
        elif (opens_line or labelled) and not _ALTERNATIVE.match(after):
            mentions.add(letter)
    if statements:
        at, chosen = max(statements.items(), key=lambda statement: statement[0])
        return chosen if denied.get(chosen, -1) < at else None
    return mentions.pop() if len(mentions) == 1 else None


def _plain(text: str) -> str:
    text = re.sub(r"[^\S\n]+", " ", _MARKUP.sub("", text.replace("\\boxed", "\\boxed ")))
    return re.sub(r" ?\n ?", "\n", text).strip()
