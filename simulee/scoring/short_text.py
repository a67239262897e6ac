"""Mark a short answer as a teacher would.

The key must appear in whole words as the thing that the first sentence asserts: alone, after a
linking word ("It is Paris"), or before an explanation ("Paris, because ..."). It must not be denied
or offered as one of several. Case, markdown, end punctuation and leading articles do not count.
"""

import re
import unicodedata
from collections.abc import Sequence

_MARKUP = re.compile(r"\\(?:boxed|text|textbf)\{|\\[()]|\*\*|^[#>*-]+ |[`\"“”{}$]")
_EMPHASIS = re.compile(r"(?<!\w)([*_']+)(\w[^*_]*?)\1(?!\w)")
_ABBREVIATION = re.compile(r"\b(st|mt|dr|mrs?)\.|(?<=\b[a-z])\.(?=[a-z]\b)")
_TOKEN = re.compile(r"(?:(?<!\w)[-.])?\w+(?:[.,'/]\w+)*(?:[+#*]+|-(?!\w))?|\S")
_GIVES_UP = re.compile(r"(?:i )?(?:do(?:n'?t| not) know|(?:i'm |am )?not sure|(?:have )?no idea)")

_ARTICLES = {"a", "an", "the"}
_ENDS = {".", "!", "?", ";", "。"}
_VERBS = {"is", "are", "was", "were"}
_LINKS = _VERBS | {"it's", "that's", "be", "called", "think", "as", "by", "in", "at", "on", ":"}
_REASONS = {"because", "since", "which", "who"}
_ASIDES = _REASONS | {",", "(", "-", "–", "—"}
_DENIALS = {"not", "never", "neither", "nor", "cannot", "wrong", "incorrect"}


def matches_text(answer: str, keys: Sequence[str]) -> bool | None:
    """Whether the answer gives one of the keys; None if it is blank or the student gives up."""
    if answer.strip() and answer.strip() in (key.strip() for key in keys):
        return True
    words = _words(answer)
    for key in filter(None, map(_words, keys)):
        for start in range(len(words) - len(key) + 1):
            end = start + len(key)
            if words[start:end] == key and _introduces(words[:start]) and _stands(words[end:]):
                return True
    return False if words and not _GIVES_UP.match(" ".join(words)) else None


def _words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    text = _MARKUP.sub("", text.translate(str.maketrans("‘’−", "''-")))
    text = _ABBREVIATION.sub(r"\1", _EMPHASIS.sub(r"\2", text))
    words = _TOKEN.findall(re.sub(r"(?<=[^\W\d])-(?=\w)", " ", text))
    while words and words[-1] in _ENDS | {",", ":"}:
        words.pop()
    if words[:1] == ["("] and words[-1] == ")":
        words = words[1:-1]
    return words[1:] if len(words) > 1 and words[0] in _ARTICLES else words


def _introduces(before: list[str]) -> bool:
    if before and before[-1] in _ARTICLES:
        before = before[:-1]
    if any(_denies(word) or word in _ENDS | _REASONS | {"or"} for word in before):
        return False
    return not before or before[-1] in _LINKS


def _stands(after: list[str]) -> bool:
    if after[:2] == ["?", "no"] or after[:2] == [".", "or"]:
        return False
    stop = next((i for i, word in enumerate(after) if word in _ENDS | _REASONS), len(after))
    rest = after[:stop]
    if not rest:
        return True
    if rest[0] in _VERBS:
        return not any(map(_denies, rest))
    listed = rest[0] == "," and ("and" in rest or "," in rest[1:-1])
    return rest[0] in _ASIDES and "or" not in rest and not listed


def _denies(word: str) -> bool:
    return word in _DENIALS or word.endswith("n't")
