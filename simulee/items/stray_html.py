"""HTML in a format that does not say whether its text is HTML."""

import re
from dataclasses import replace

from simulee.items.draft import Draft
from simulee.items.media import media_in

_BLOCKS = ("p", "div", "table", "ul", "ol", "pre", "math")
_TAG = re.compile(r"<(/?)([a-z][a-z\d:]*+)(?:\s[^<>]*+|/)?>", re.I)
_FORMATTING = {*_BLOCKS, "b", "i", "u", "em", "strong", "sub", "sup", "span", "font", "code", "a"}
_NEVER_SHOWN = {"script", "html", "head", "body", "title", "form", "input", "button"}
_STANDS_ALONE = re.compile(r"\S<br ?/?>|<(img|audio|video)\s[^<>]{0,500}src=", re.I)
_ABOUT_MARKUP = re.compile(r"\b(x?html5?|xml|css|jsx|dom|tags?|markup|markdown|browser)\b", re.I)
_ENTITY = re.compile(r"&(?:[a-z]\w{1,30}|#\d{1,7}|#x[\da-f]{1,6});", re.I)
# What people type into plain text for want of another way, with MathML's own tags.
_TYPED = re.compile(r"su[bp]|br|img|audio|video|(m:)?(m(?!ark|ain|enu)\w+|semantics|annotation)")
# The apostrophe of "it's" and the primes of f'(x) and 5" open nothing.
_QUOTED = re.compile(
    r"""(?<!`)`++[^`]*+`++|“[^“”]*+”|‘[^‘’]*+’|(?<!\d)"[^"]*+"|(?<!\w)[rbfu]{0,2}'[^']*+'(?![\w(])"""
)
_CONVERTED = "HTML in a cell was read as the text that it shows"


def without_html(draft: Draft, platform: bool = False) -> Draft:
    """Convert the parts that are clearly HTML, and leave every other as it is written.

    A table's cells need strong evidence, and get a warning. On a `platform` that shows all text
    as HTML, a pair of tags or `&amp;` is enough.
    """
    parts = (draft.question, *draft.options, *draft.keys)
    whole = "".join(parts)
    if not ("<" in whole or "![" in whole or (platform and "&" in whole)):
        return draft
    wrapped = _is_wrapped(draft.question)
    if not wrapped and _ABOUT_MARKUP.search(_TAG.sub(" ", draft.question)):
        return draft

    from simulee.items.markup import Text, html_to_text  # lxml is slow to import

    def read(text: str) -> Text:
        if _is_html(text, platform or wrapped) and (converted := html_to_text(text)).text:
            return converted
        return Text(text, media_in(text) if "![" in text else "")

    texts = list(map(read, parts))
    quoted = [_quotes_tags(part) and not (wrapped and platform) for part in parts]
    shown = (text.media for text, code in zip(texts, quoted, strict=True) if wrapped or not code)
    media = draft.media or next(filter(None, shown), "")
    question, *rest = (text.text for text in texts)
    typed = question != draft.question and all(
        _TYPED.fullmatch(name.lower()) for _, name in _TAG.findall(whole)
    )
    if any(quoted) or not (platform or wrapped or typed):
        return replace(draft, media=media)
    options, keys = tuple(rest[: len(draft.options)]), tuple(rest[len(draft.options) :])
    if len(set(options)) < len(set(draft.options)) and not media:  # only tags tell them apart
        options, keys = draft.options, draft.keys
    draft = replace(draft, question=question, options=options, keys=keys, media=media)
    return draft if platform else replace(draft, warning=_CONVERTED)


def _is_wrapped(text: str) -> bool:
    """Whether it starts with a block and ends with a tag, as a web editor's output does."""
    first = _TAG.match(text)
    is_block = first and first[2].lower() in _BLOCKS and f"</{first[2]}>" in text
    return bool(is_block and text.endswith(">"))


def _quotes_tags(text: str) -> bool:
    """Whether a tag sits in quotes or code, where it is the subject and not the formatting."""
    return any("\0" in quote for quote in _QUOTED.findall(_TAG.sub("\0", text)))


def _is_html(text: str, entities: bool) -> bool:
    if "<" not in text:
        return entities and bool(_ENTITY.search(text))
    if _is_wrapped(text):
        return True
    tags = [(bool(slash), name.lower()) for slash, name in _TAG.findall(text)]
    opened, closed = ({name for ends, name in tags if ends == side} for side in (False, True))
    if opened & _NEVER_SHOWN:
        return False
    if opened & closed & _FORMATTING or _STANDS_ALONE.search(text):
        return True
    return entities and not tags and bool(_ENTITY.search(text))
