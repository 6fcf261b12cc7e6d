"""The HTML report, in a real browser."""

import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from atcontract import save_report

# One process, and so one browser.
pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def page(broken_report, hostile_report, tmp_path_factory):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    causes = [broken_report.causes[0], *hostile_report.causes[1:]]
    save_report(
        replace(hostile_report, causes=causes),
        file := tmp_path_factory.mktemp("page") / "report.html",
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.goto(file.as_uri())
        yield page
        browser.close()


def test_it_is_self_contained_and_a_servers_text_stays_text(page, broken_report):
    assert page.requests == [page.url]
    assert page.title() == f"atcontract: {broken_report.target}"
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)


def test_the_picture_has_a_square_for_each_requirement(page, broken_report):
    assert page.locator(".area i").count() == len(broken_report.requirements)
    assert page.locator(".area i.failed[title^='OAUTH-05']").count() == 1


def test_warnings_look_unlike_failures_and_areas_have_names(page):
    colour = "square => getComputedStyle(square).backgroundColor"
    failed, warned = (page.locator(f".area i.{word}").first for word in ("failed", "warned"))
    assert failed.evaluate(colour) != warned.evaluate(colour)
    assert "HTTP API" in page.locator(".area b").all_inner_texts()


def test_an_answer_leads_to_its_cause_whose_evidence_expands(page):
    assert page.locator(".answer").count() == 6
    cause = page.locator(page.locator(".answer.no a").first.get_attribute("href"))
    assert cause.locator("summary code").first.inner_text() == "Host"
    assert not cause.locator("pre").first.is_visible()
    cause.get_by_text("names another address").click()
    assert "> GET" in cause.locator(".finding pre").first.inner_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_narrow_screen_needs_no_sideways_scrolling(page, scheme):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    white = page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert white == (scheme == "light")


def test_filters(page, broken_report):
    shown, counts = page.locator(".check:visible"), broken_report.counts
    page.get_by_label("pass (").uncheck()
    assert shown.count() == counts.total() - counts["pass"]
    page.get_by_label("Filter").fill("server.HEALTH")
    assert shown.count() == 1
    page.get_by_label("Filter").clear()
    page.get_by_label("pass (").check()
    assert shown.count() == counts.total()
