"""HTML in a format that does not say whether its text is HTML."""

import re
from dataclasses import replace

from simulee.items.draft import Draft
from simulee.items.media import media_in

_BLOCKS = ("p", "div", "table", "ul", "ol", "pre", "math")
_ANY_SIGN = re.compile(r"</|<br|<img|<audio|<video|!\[", re.I)  # spares most items the rest
_TAG = re.compile(r"<(/?)([a-z][a-z\d:]*+)(?:\s[^<>]*+|/)?>", re.I)
_FORMATTING = {*_BLOCKS, "b", "i", "u", "em", "strong", "sub", "sup", "span", "font", "code", "a"}
_NEVER_SHOWN = {"script", "html", "head", "body", "title", "form", "input", "button"}
_STANDS_ALONE = re.compile(r"\S<br ?/?>|<(img|audio|video)\s[^<>]{0,500}src=", re.I)
_ABOUT_MARKUP = re.compile(r"\b(x?html5?|xml|css|jsx|dom|tags?|markup|markdown|browser)\b", re.I)
_ENTITY = re.compile(r"&(?:[a-z]\w{1,30}|#\d{1,7}|#x[\da-f]{1,6});", re.I)


def without_html(draft: Draft, entities: bool = False) -> Draft:
    """Convert the parts that are clearly HTML, and leave every other as it is written.

    With `entities`, for platforms that show all text as HTML, `&amp;` is enough of a sign.
    """
    parts = (draft.question, *draft.options, *draft.keys)
    whole = "".join(parts)
    if not (_ANY_SIGN.search(whole) or (entities and "&" in whole)):
        return draft
    wrapped = _is_wrapped(draft.question)
    if not wrapped and _ABOUT_MARKUP.search(_TAG.sub(" ", draft.question)):
        return draft

    from simulee.items.markup import Text, html_to_text  # lxml is slow to import

    def read(text: str) -> Text:
        if _is_html(text, entities or wrapped) and (converted := html_to_text(text)).text:
            return converted
        return Text(text, media_in(text) if "![" in text else "")

    texts = list(map(read, parts))
    question, *rest = (text.text for text in texts)
    options, keys = tuple(rest[: len(draft.options)]), tuple(rest[len(draft.options) :])
    media = draft.media or next((text.media for text in texts if text.media), "")
    if len(set(options)) < len(set(draft.options)) and not media:  # only tags tell them apart
        options, keys = draft.options, draft.keys
    return replace(draft, question=question, options=options, keys=keys, media=media)


def _is_wrapped(text: str) -> bool:
    """Whether it starts with a block and closes it, as a web editor's output does."""
    first = _TAG.match(text)
    return bool(first and first[2].lower() in _BLOCKS and f"</{first[2]}>" in text)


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
