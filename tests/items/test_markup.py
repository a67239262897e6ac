import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from simulee.errors import SimuleeError
from simulee.items.markup import html_to_text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One\n two</p> <p>three<br>four</p>", "One two\n\nthree\nfour"),
        ("<div><div>a</div></div><div>b&nbsp; c &amp; &female;</div>", "a\nb c & ♀"),
        ("x < 3 and y > 2", "x < 3 and y > 2"),
        ("<p>x<y and z>2, a<b and c>d</p>", "x<y and z>2, a<b and c>d"),
        ("Is List<String> a type?", "Is List<String> a type?"),
        (r"<p>\(a<b\) and $$\frac{p}{q}>1$$</p>", r"\(a<b\) and $$\frac{p}{q}>1$$"),
        ("&lt;b&gt; is a tag", "<b> is a tag"),
        ("10<sup>2</sup>, 10<sup>-3</sup>, H<sub>2</sub>O", "10^2, 10^{-3}, H_{2}O"),
        ("10<sup>-</sup><span><sup>3</sup></span>, a<sub>1</sub><sub>2</sub>", "10^{-3}, a_{12}"),
        ("1<sup>1</sup>/<sub>2</sub> <sup>a+b</sup>&frasl;<sub>2</sub>", "1 1/2 (a+b)/2"),
        ("e<sup>x<sup>2</sup></sup>, x<sup>2</sup>/y<sub>1</sub>", "e^{x^2}, x^2/y_1"),
        ("x<sup>2</sup><i>y</i>", "x^{2}y"),
        ('0.<span style="text-decoration:overline">3</span>', r"0.\(\overline{3}\)"),
        ('1<sup>st</sup> x<span style="vertical-align: super">2</span>', "1st x^2"),
        ("a <u>big </u>dog, <del>not</del>", "a [underlined: big] dog, [struck out: not]"),
        ("Fill <u>&nbsp; &nbsp;</u> in", "Fill _____ in"),
        ("Which is <b>not</b> so?", "Which is not so?"),
        ("The word in bold: <strong>run</strong>", "The word in bold: [bold: run]"),
        ("a<script>1<2</script><style>p{}</style><!-- c --><i hidden>x</i>b", "ab"),
        ('a<span style="DISPLAY: none">key</span><o:p></o:p>', "a"),
        ("Run:<pre>\nif x:\n    y  = <b>1</b>\n</pre>then", "Run:\n\nif x:\n    y  = 1\n\nthen"),
        ("if x:<br>&nbsp; &nbsp; y", "if x:\n    y"),
        ('<ol start="3"><li>a<ul><li>b</li></ul><li><p>c</p></ol>', "3. a\n   - b\n4. c"),
        ('<ol type="I" start="4"><li>a<li>b</ol>', "IV. a\nV. b"),
        ('<ol style="list-style-type: lower-alpha"><li>x<li>y</ol>', "a. x\nb. y"),
        (
            "<table><caption>T</caption><thead><tr><th><th colspan=2>n</thead>"
            "<tr><td rowspan=2>a<td><p>1</p><td>2<tr><td>3<td>4</table>",
            "T\n| | n | |\n| a | 1 | 2 |\n| a | 3 | 4 |",
        ),
        ("<table><tr><td><p>a</p><p>b</p></td></tr></table>", "a\n\nb"),
        ("<b>" * 1000 + "deep", "deep"),
        ("<math>" + "<mrow>" * 1000 + "<mn>1</mn></mrow></math>", r"\(1\)"),
        ("", ""),
    ],
    ids=lambda value: value[:30],
)
def test_text(html, text):
    assert html_to_text(html) == (text, "")


@pytest.mark.parametrize(
    ("html", "latex"),
    [
        ("<math><mfrac><mn>1</mn><msqrt><mi>x</mi></msqrt></mfrac></math>", r"\frac{1}{\sqrt{x}}"),
        (
            "<math><msup><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></msup></math>",
            "{a+1}^{2}",
        ),
        ("<math><mi>sin</mi><mspace/><mfenced><mi>x</mi></mfenced></math>", r"sin \ (x)"),
        ("<m:math><m:mover><m:mi>x</m:mi><m:mo>¯</m:mo></m:mover></m:math>", r"\overline{x}"),
        (
            "<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>",
            "{}_{6}^{14}C",
        ),
        ("<math><apply><plus/><ci>x</ci><cn>1</cn></apply></math>", "(x+1)"),
        (
            '<math><semantics><mi>y</mi><annotation encoding="application/x-tex">\\pi</annotation>'
            "</semantics></math>",
            r"\pi",
        ),
        (
            '<img class="equation_image" data-equation-content="a<b" src="e.png">'
            '<span class="hidden-readable"><math><mi>a</mi></math></span>',
            "a<b",
        ),
        ('<img src="/equation_images/x%255E2?scale=1">', "x^2"),
        ('<img class="texrender" alt="x^2" src="pix.php/1.png">', "x^2"),
        ('<img data-mathml="«math»«mn»2«/mn»«/math»">', "2"),
        ('<script type="math/tex">x^2</script>', "x^2"),
    ],
)
def test_maths(html, latex):
    assert html_to_text(html) == (rf"\({latex}\)", "")


@pytest.mark.parametrize(
    ("html", "text", "media"),
    [
        ('<img src="a.png" alt="A map">', "[picture: A map]", "a picture"),
        ("<svg><text>1</text></svg>", "[picture]", "a picture"),
        ('<audio controls src="a">No player</audio>', "[sound]", "a sound"),
        ('<iframe src="https://www.youtube.com/embed/x"></iframe>', "[video]", "a video"),
        ('<object type="audio/mpeg" data="a"></object>', "[sound]", "a sound"),
        ('<a href="@@PLUGINFILE@@/hi.mp3?t=1">Listen</a>', "Listen", "a sound"),
        ("Say [sound:hi.mp3]", "Say [sound:hi.mp3]", "a sound"),
        ("See @@PLUGINFILE@@/a.png.", "See @@PLUGINFILE@@/a.png.", "a picture"),
        ('<a href="https://example.org">Is cat.png a file?</a>', "Is cat.png a file?", ""),
        ('<p hidden><img src="a.png"></p>', "", ""),
    ],
)
def test_media(html, text, media):
    assert html_to_text(html) == (text, media)


def test_an_xhtml_element_gives_its_content_without_its_tail():
    root = etree.fromstring('<a xmlns="urn:x"><b>m<sup>2</sup><!-- c --><p>n</p></b>tail</a>')
    assert html_to_text(root[0]).text == "m^2\n\nn"


def test_html_too_deep_to_parse_is_not_cut_short():
    with pytest.raises(SimuleeError, match="nested too deeply"):
        html_to_text("<b>" * 5000 + "end")


TAGS = "p u sup pre ol li table tr td math mfrac mover mmultiscripts apply img html body"
PIECES = [form.format(tag) for tag in TAGS.split() for form in ("<{}>", "</{}>", "<{} colspan=0>")]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=30))
def test_any_html_is_read(pieces):
    assert isinstance(html_to_text("".join(pieces)).text, str)
