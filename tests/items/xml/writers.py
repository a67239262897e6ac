"""Small banks in each XML format."""

import io
import zipfile
from xml.sax.saxutils import escape


def moodle(*questions):
    return "<quiz>\n" + "\n".join(questions) + "\n</quiz>"


def moodle_question(kind, answers=(), more="", text="Which?", name=""):
    """Each answer is its text, its percentage and any further XML."""
    written = "".join(
        f'<answer fraction="{share}"><text>{escape(answer)}</text>{"".join(rest)}</answer>'
        for answer, share, *rest in answers
    )
    return (
        f'<question type="{kind}"><name><text>{name}</text></name><questiontext format="html">'
        f"<text>{escape(text)}</text></questiontext>{written}{more}</question>"
    )


def qti12(*parts):
    return (
        '<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2"><assessment>'
        "<section>\n" + "\n".join(parts) + "</section></assessment></questestinterop>"
    )


def material(html):
    return f'<material><mattext texttype="text/html">{escape(html)}</mattext></material>'


def lid(options=("x", "y", "z"), cardinality="Single"):
    labels = "".join(
        f'<response_label ident="o{place}">{material(option)}</response_label>'
        for place, option in enumerate(options)
    )
    return (
        f'<response_lid ident="r" rcardinality="{cardinality}">'
        f"<render_choice>{labels}</render_choice></response_lid>"
    )


def compare(value, tag="varequal"):
    return f'<{tag} respident="r">{escape(str(value))}</{tag}>'


def rule(condition, points=100, setvar="", goes_on="No"):
    return (
        f'<respcondition continue="{goes_on}"><conditionvar>{condition}</conditionvar>'
        f"<setvar {setvar}>{points}</setvar></respcondition>"
    )


def qti12_item(response, *rules, text="Which?", ident="q", **fields):
    metadata = "".join(
        f"<qtimetadatafield><fieldlabel>{label}</fieldlabel><fieldentry>{entry}</fieldentry>"
        "</qtimetadatafield>"
        for label, entry in fields.items()
    )
    return (
        f'<item ident="{ident}"><itemmetadata><qtimetadata>{metadata}</qtimetadata></itemmetadata>'
        f"<presentation>{material(text)}{response}</presentation>"
        f"<resprocessing>{''.join(rules)}</resprocessing></item>"
    )


def choices(options=("x", "y", "z"), text="Which?"):
    written = "".join(
        f'<simpleChoice identifier="o{place}">{option}</simpleChoice>'
        for place, option in enumerate(options)
    )
    return (
        f'<choiceInteraction responseIdentifier="R"><prompt>{text}</prompt>{written}'
        "</choiceInteraction>"
    )


def qti21(body, correct=(), *, ident="q", several=False, base="identifier", mapping=None, more=""):
    values = "".join(f"<value>{escape(value)}</value>" for value in correct)
    mapped = "".join(
        f'<mapEntry mapKey="{key}" mappedValue="{points}"/>'
        for key, points in (mapping or {}).items()
    )
    return (
        f'<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1" identifier="{ident}">'
        f'<responseDeclaration identifier="R" baseType="{base}" '
        f'cardinality="{"multiple" if several else "single"}">'
        f"<correctResponse>{values}</correctResponse><mapping>{mapped}</mapping>"
        f"</responseDeclaration><itemBody>{body}</itemBody>{more}</assessmentItem>"
    )


def manifest(*names):
    resources = "".join(f'<resource href="{name}"/>' for name in names)
    return f"<manifest><resources>{resources}</resources></manifest>"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)  # with no date, the bytes are the same on every run
            archive.writestr(info, content, method)
    return data.getvalue()
