"""Pictures, sounds and videos, known by their addresses."""

import re
from collections.abc import Sequence

from simulee.items.item import Item

PICTURE, SOUND, VIDEO = "a picture", "a sound", "a video"
MEDIA = "media"  # the extra column that names what an item was read without

_ENDINGS = {
    PICTURE: "png|jpe?g|gif|svg|webp|bmp|tiff?|wmf|emf",
    SOUND: "mp3|wav|ogg|oga|m4a|aac|flac|wma|opus|aiff?",
    VIDEO: "mp4|m4v|webm|ogv|mov|avi|wmv|flv|mpe?g|swf",
}
_ADDRESSES = {kind: re.compile(rf"\.({ends})($|[?#])", re.I) for kind, ends in _ENDINGS.items()}
_MIME_TYPES = {"image": PICTURE, "audio": SOUND, "video": VIDEO}
_VIDEO_SITE = re.compile(r"youtu\.?be|vimeo\.|kaltura|panopto|/media_(objects|attachments)", re.I)
_ATTACHED = re.compile(r"@@PLUGINFILE@@|IMS[-_]CC[-_]FILE|@X@EmbeddedFile")
_MENTION = re.compile(
    r"(?P<sound>\[sound:)|(?P<picture>!\[[^\[\]]*\]\()|(?:https?://|@@PLUGINFILE@@)[^\s\"'<>()]+"
)
_STAND_IN = re.compile(r"\[picture(?:: ([^\[\]]*))?\]")
_ASKS_FOR_WORDS = re.compile(r"\bwhat does (it|the \w+) say\b|\b(text|words) (in|on) the\b", re.I)
_POINTER = re.compile(
    r"(?i:\b(the|this|these|that|those|it|its|they|he|she|here|below|above|following|given|each of"
    r"|(show|label|mark|look|see|pictur|depict|illustrat|indicat|identif|refer|represent)\w*"
    r"|diagram|figure|fig|image|graph|chart|map|photo|drawing|table|screenshot)\b)|\b[B-HJ-Zb-z]\b"
)
_FILE_NAME = re.compile(rf"(image|img|picture|pic|photo)?[\d_ -]*\.({_ENDINGS[PICTURE]})", re.I)
_ADVICE = re.compile(
    r"(?=(How|What|When|Why|If|Should|Must|I|We|You)\b)"
    r"(?i:.*\b((I|we|you) (should|must)|(should|must) (I|we|you))\b)"
)
# A capital, a number or a word that picks something out. "A 3" is only a mark or an amount.
_NAMES = re.compile(r"(?<!^)(?!I\b)[A-Z]|(?<!\ba )\b\d|\b(which|where|who|next|now|first|last)\b")


def lacks_media(item: Item) -> bool:
    """Whether it was read without its picture, sound or video. A bank may have its own `media`."""
    return item.extra.get(MEDIA) in (PICTURE, SOUND, VIDEO)


def media_at(address: str, mime_type: str = "") -> str:
    """What a link leads to. A file attached to the question counts as a picture at least."""
    if kind := _MIME_TYPES.get(mime_type.partition("/")[0].lower()):
        return kind
    for kind, ending in _ADDRESSES.items():
        if ending.search(address):
            return kind
    return VIDEO if _VIDEO_SITE.search(address) else PICTURE if _ATTACHED.search(address) else ""


def media_in(text: str) -> str:
    """The first picture, sound or video that plain text or Markdown points to."""
    for found in _MENTION.finditer(text):
        if found.lastgroup:
            return SOUND if found["sound"] else PICTURE
        if kind := media_at(found[0].rstrip(".,;")):
            return kind
    return ""


def stand_in(kind: str, label: str = "") -> str:
    """Text to hold its place, so that an option that is only a picture is not empty."""
    return f"[{kind.removeprefix('a ')}{label and ': ' + label}]"


def can_do_without(question: str, options: Sequence[str]) -> bool:
    """Whether a choice item's one picture is only words that it spells out, or an ornament.

    Any doubt counts against it: an item sat without a picture that it needs looks broken.
    """
    before, *rest = _STAND_IN.split(question)
    if len(rest) != 2 or len(options) < 2 or any(map(_STAND_IN.search, options)):
        return False
    label, after = rest[0] or "", rest[1]
    if _ASKS_FOR_WORDS.search(before + after):
        return label.isupper() and len(label.split()) > 2 and not _POINTER.search(label)
    # Only advice to the reader is safe, and only under a name that says nothing of the picture.
    stands_alone = len(before.split()) >= 8 and before.rstrip().endswith((".", "?")) and not after
    in_words = all(re.search(r"[^\W\d]{4}", option) for option in options)
    is_general = _ADVICE.match(before) and not (_POINTER.search(before) or _NAMES.search(before))
    return bool(stands_alone and in_words and is_general and _FILE_NAME.fullmatch(label))
