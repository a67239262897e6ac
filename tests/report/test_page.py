"""The page, in a real browser."""

import re

import pytest

import simulee
from tests.report.conftest import AWKWARD
from tests.sittings import choices, two_parameter, write_wide

ROWS = "#table > tbody > [data-item]"


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test if it errs, raises a dialog or asks for anything."""
    context, troubles = browser.new_context(), []

    def visit(file):
        page = context.new_page()
        page.on("request", lambda r: r.url == file.as_uri() or troubles.append(r.url))
        page.on("console", lambda m: m.type == "error" and troubles.append(m.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        return page

    yield visit
    context.close()
    assert troubles == []


def shown(page):
    return page.locator(f"{ROWS}:not([hidden]) > th").all_text_contents()


def open_item(page, name):
    page.locator("#table").get_by_role("button", name=name, exact=True).click()
    return page.locator("#table .detail").last


def test_it_opens_with_the_worst_item_and_draws_the_class(visit, real_run):
    page = visit(real_run / "report.html")
    assert page.locator("h2").first.inner_text().startswith("Items to review")
    worst = page.locator("#review ol summary").first
    assert re.match(r"q7 .*Suspect key\s+A is the likelier key", worst.inner_text(), re.S)
    assert page.locator("[data-chart] .main-svg .trace").count() == 4  # the map has two
    worst.click()
    page.wait_for_selector("#review .curves .legendtext")
    assert page.locator("#review .legendtext").all_text_contents() == ["A", "B", "C (key)", "D"]
    lines = page.locator("#review .scatterlayer .js-line")
    dashes = lines.evaluate_all("lines => lines.map(line => line.style.strokeDasharray)")
    assert len(set(dashes)) == 4


def test_the_table_sorts_searches_and_opens_by_keyboard(visit, real_run):
    page, items = visit(real_run / "report.html"), simulee.load_run(real_run).items
    page.get_by_role("button", name="2PL b").focus()
    for descending in (False, True):
        page.keyboard.press("Enter")
        expected = items.sort("two_pl_b", descending=descending, nulls_last=True)["id"]
        assert shown(page) == expected.to_list()
    page.get_by_label("Search").fill("ZEBRA secret-x")
    assert (shown(page), page.locator("#count").inner_text()) == (["q6"], "1 of 20 items")
    for _ in range(page.locator("#table > thead th").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Space")
    detail = page.locator("#table .detail")
    assert detail.locator("math mfrac").bounding_box()["height"] > 15
    assert "of $8, or of $12?" in detail.inner_text()
    page.get_by_label("Search").fill("suspect")
    assert (shown(page), detail.is_visible()) == (["q7"], False)


def test_item_text_stays_text(visit, real_run):
    page = visit(real_run / "report.html")
    texts = [open_item(page, f"q{n}").inner_text() for n in range(len(AWKWARD))]
    assert [text in page_text for text, page_text in zip(AWKWARD, texts, strict=True)] == [
        *(True, False, True, True, True)  # the second is typeset
    ]
    assert "{{ 7 * 7 }}" in texts[1]
    assert page.locator("main img, main script, main [href^=javascript]").count() == 0
    assert page.title() == "Item report: secret.csv"


def test_printing_opens_the_items_to_review_and_fits_the_paper(visit, real_run):
    page = visit(real_run / "report.html")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 1000})
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("#review .options").first.is_visible()
    assert not page.get_by_label("Search").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 720
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("#review [open]").count() == 0
    assert page.pdf().startswith(b"%PDF")


def test_a_simulated_run_shows_what_students_wrote_and_claims_no_more(visit, simulated_run):
    page, run = visit(simulated_run / "report.html"), simulee.load_run(simulated_run)
    detail = open_item(page, "sale")
    assert [h.split()[0] for h in detail.locator("h4").all_inner_texts()] == [
        *("Weak", "Middling", "Strong")
    ]
    strongest = run.responses.filter(item="sale", ratio=1.0).row(0, named=True)
    assert detail.locator(".voices p").last.inner_text().endswith(f": {strongest['choice']}")
    text = page.locator("body").inner_text()
    assert "not real students" in text
    assert "Among this bank’s hardest" in text
    assert "it needs 10 students on an item, and there are 5" in text
    assert "Too hard" not in text
    assert "Cronbach" not in text


def test_a_shareable_page_holds_no_text_key_or_path(visit, real_run, simulated_run, example_bank):
    def content(folder):  # less the plotting library, which holds every word
        source = (folder / "report-shareable.html").read_text("utf-8")
        return re.sub(r"<script>.*?</script>", "", source, flags=re.S)

    assert not re.search(r"secret|zebra|\(key\)|likelier", content(real_run), re.I)
    assert str(real_run.parent) not in content(real_run)
    bank = simulee.read_bank(example_bank)
    texts = [text for i in bank for text in (i.question, *i.options, *i.keys) if len(text) > 8]
    assert not any(text in content(simulated_run) for text in [*texts, "<blockquote", ">plants<"])
    page = visit(real_run / "report-shareable.html")
    assert "Suspect key" in page.locator("#review ol summary").first.inner_text()
    assert open_item(page, "q7").locator("[data-curve]").count() == 1


def test_two_thousand_items_are_all_there_and_only_opened_ones_are_drawn(visit, tmp_path):
    ids = [f"q{n}" for n in range(2000)]
    table = write_wide(tmp_path / "wide.csv", choices(two_parameter(40, 2000)[0]), ids)
    run = simulee.analyse(table, tmp_path / "run", key="A" * 2000)
    page = visit(tmp_path / "run" / "report.html")
    assert shown(page) == ids
    page.locator("#table > thead button", has_text="Correct").click()
    assert shown(page) == run.items.sort("p_correct", maintain_order=True)["id"].to_list()
    page.locator("#search").fill("q1999")
    page.locator(f"{ROWS}:not([hidden]) button").click()
    assert page.locator(".js-plotly-plot").count() == 4
