"""Pictures, sounds and videos, known by their addresses."""

import re

PICTURE, SOUND, VIDEO = "a picture", "a sound", "a video"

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
