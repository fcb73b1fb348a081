"""The report in a real browser: mailed alone, on a phone, and on paper."""

import base64
import io
import os
import shutil
import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from pipelines.report import style
from pipelines.report.page import write_report
from pipelines.report.previews import picture
from pipelines.results import Box, Figure, Headline, Link, Panel, Preview, Section, Span, Table

DESKTOP_PX, PHONE_PX, A4_PX = 1200, 390, 718
RECORD = {"settings": {"stage": "all", "seed": 0}, "started": "today", "versions": {}}
OVERFLOWING = """() => [...document.querySelectorAll("td, th, img, figure > svg, canvas, select, p, li")]
    .filter(each => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth)
    .map(each => each.outerHTML.slice(0, 80))"""
EYE = "view => view._fullLayout.scene._scene.getCamera().eye"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


def opened(browser, report, **options):
    """The loaded page, which must end with no error, dialog or request."""
    page, trouble = browser.new_page(offline=True, viewport={"width": PHONE_PX, "height": 700}, **options), []
    page.set_default_timeout(120_000)  # without a GPU, the 3D view is drawn in software
    page.on("pageerror", trouble.append)
    page.on("dialog", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert not trouble


@pytest.fixture(scope="module")
def mailed(browser, smoke, tmp_path_factory):
    """The report of a whole run, copied away from its folder."""
    alone = tmp_path_factory.mktemp("mail") / "report.html"
    yield from opened(browser, shutil.copyfile(smoke.out / "report.html", alone))


@pytest.fixture
def page_of(browser, ctx):
    """`page_of(*sections)` writes their report, and opens it."""
    visits = []

    def visit(*sections, record=RECORD):
        visits.append(opened(browser, write_report(ctx, sections, record)))
        return next(visits[-1])

    yield visit
    for each in visits:
        next(each, None)


def line_figure(name, width_in=6):
    picture = style.canvas(width_in, 1)
    picture.text(0, 0, name)
    return Figure(name, name, picture, {"x": [0, 1]})


def preview(name, label="QPSK"):
    level, time, frequency = np.eye(64, 96), Span("time, s", 0, 4), Span("frequency, Hz", -1e5, 1e5)
    boxes = [Box(label, (1, 2), (0, 5e4))]
    return Preview(name, label, [Panel(label, picture(level), time, frequency, boxes, wide=True)])


def test_a_mailed_report_has_no_dead_link_and_holds_each_figures_files(mailed, smoke):
    links = mailed.eval_on_selector_all(
        "a[href]", "all => all.map(a => [a.getAttribute('href'), a.download])"
    )
    held = {}
    for address, name in links:
        if address.startswith("#"):
            assert mailed.locator(f"[id='{address[1:]}']").count() == 1
        elif name.endswith(".zip"):
            archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(address.partition("base64,")[2])))
            held |= {inner: archive.read(inner) for inner in archive.namelist()}
        else:
            held[name] = base64.b64decode(address.partition("base64,")[2])
    saved = {
        file.name: file.read_bytes() for file in (smoke.out / "figures").iterdir() if file.suffix != ".png"
    }
    assert held == saved
    assert len(set(saved.values())) == len(saved) >= 16  # no figure has another's data
    assert all(content.count(b"\n") > 1 for content in saved.values())
    with mailed.expect_download() as download:
        mailed.locator("a[download='paths_3d.csv']").click()
    assert download.value.path().read_bytes() == saved["paths_3d.csv"]


def test_the_3d_view_offers_failures_first_turns_and_lets_the_page_scroll(mailed):
    labels = mailed.locator("select option").all_inner_texts()
    arrived = [label.endswith("arrived") for label in labels]
    assert len(labels) > 1 and arrived == sorted(arrived)
    view, drawn = mailed.locator(".interactive"), "view => JSON.stringify(view.data)"
    first = view.evaluate(drawn)
    mailed.select_option("select", labels[-1])
    assert view.evaluate(drawn) != first

    for link in mailed.locator("td a[href='#paths_3d']").all()[-1:]:  # a failure in the table
        link.click()
        assert mailed.input_value("select").lower().startswith(f"{link.inner_text()}:")

    view.hover()
    before, box = view.evaluate(EYE), view.bounding_box()
    mailed.mouse.down()
    mailed.mouse.move(box["x"] + box["width"] - 20, box["y"] + box["height"] / 2, steps=2)
    mailed.mouse.up()
    turned = f"([view, was]) => (eye => Math.hypot(eye.x - was.x, eye.y - was.y))(({EYE})(view)) > 0.1"
    mailed.wait_for_function(turned, arg=[view.element_handle(), before])
    view.hover()
    top = mailed.evaluate("scrollY")
    mailed.mouse.wheel(0, 200)
    mailed.wait_for_function("top => scrollY > top + 100", arg=top, timeout=30_000)


def test_a_whole_run_fits_a_phone_and_prints_a_still_of_the_3d_view(mailed):
    still = mailed.locator("#paths_3d img")
    assert mailed.evaluate(OVERFLOWING) == [] and not still.is_visible()
    mailed.emulate_media(media="print")
    assert still.is_visible() and not mailed.locator(".interactive").is_visible()
    mailed.emulate_media(media="screen")


def test_without_scripts_the_still_shows(browser, smoke):
    for page in opened(browser, smoke.out / "report.html", java_script_enabled=False):
        assert page.locator("#paths_3d img").is_visible()


def test_no_column_is_lost_at_any_width_or_in_print(page_of):
    row = [
        "a_long_file_name_" * 5,
        "some words " * 20,
        *["99.9 (98.1 to 99.9)"] * 4,
        *["QAM256"] * 2,
        "WWWWWW",
    ]
    tables = [
        Table("wide", [f"column {n}" for n in range(count)], [row[-count:]] * 2) for count in (3, 5, 7, 9)
    ]
    tables[2] = replace(tables[2], folded=True)
    page = page_of(Section("s", tables=tables, previews=[preview("p")]))
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    for media, width in [("screen", width) for width in range(PHONE_PX, DESKTOP_PX, 70)] + [("print", A4_PX)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(OVERFLOWING) == [], (media, width)
        assert page.locator("td:visible").count() == 2 * (3 + 5 + 7 + 9)
        assert width < 1100 or page.locator("thead:visible").count() >= 3  # stacked only for want of room


def test_figures_keep_their_order(page_of):
    widths_in = {"first": 6, "second": 10, "third": 6, "fourth": 6}
    page = page_of(Section("s", figures=[partial(line_figure, *each) for each in widths_in.items()]))
    page.set_viewport_size({"width": DESKTOP_PX, "height": 700})
    corners = [
        (box["y"], box["x"]) for box in (page.locator(f"#{name}").bounding_box() for name in widths_in)
    ]
    assert corners == sorted(corners)


def test_findings_lead_and_each_term_is_explained_once_where_it_first_appears(page_of):
    table = Table("Planners", ["highest Pd", "η"], [["0.099", "94%"]])
    section = Section(
        "s", ["for the terminal"], tables=[table], findings=["η beats the UCAV paper's."], error="oh"
    )
    text = page_of(section, record=RECORD | {"settings": {"miniature": True}}).locator("body").inner_text()
    order = ["miniature", "failed: oh", "η beats", "recognition rate", "title page", "0.099", "radar detects"]
    assert [text.count(words) for words in order] == [1] * len(order)
    assert sorted(order, key=text.index) == order
    assert "for the terminal" not in text and "Brier" not in text


def test_each_of_hundreds_of_files_links_to_a_light_picture(page_of, ctx):
    names = [f"file {number}" for number in range(200)]
    table = Table("Files", ["file"], [[Link(name, name)] for name in [*names, "unread"]])
    page = page_of(Section("s", tables=[table], previews=[preview(name) for name in names]))
    assert page.locator("td a").count() == len(names)
    page.get_by_role("link", name="file 150").click()
    image, box = (page.locator(f":target {part}").bounding_box() for part in ("image", "rect"))
    assert 0 < image["y"] < 700
    assert (box["x"] - image["x"]) / image["width"] == pytest.approx(1 / 4, abs=0.01)
    assert (box["y"] - image["y"]) / image["height"] == pytest.approx(1 / 4, abs=0.01)
    assert (ctx.out / "report.html").stat().st_size < 5000 * len(names)


def test_users_names_stay_text(page_of):
    name = '"><img src=x onerror=alert(1)>'
    table, card = Table(name, [name], [[Link(name, name)]]), Headline(name, name, name)
    section = Section(name, [], [card], [table], findings=[name], previews=[preview(name, name)], error=name)
    page = page_of(section, record=RECORD | {"settings": {"input": name}})
    assert page.locator("body").text_content().count(name) == 14
    assert page.locator("img").count() == 0
