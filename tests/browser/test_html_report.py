"""The HTML report, in Chromium."""

import re

import pytest

import tabship
from support.reports import MARKUP, STATE, gated, troubled  # noqa: F401
from tabship.parity.reports import page as html_report
from tiny_agent import write_agent

# ruff: noqa: F811


@pytest.fixture(scope="module")
def agent_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    exported = tabship.export(write_agent(folder / "agent.pt"), folder / "export", precision="int8", fp16_compute=False)
    (folder / "prompts.txt").write_text(f"Look up {MARKUP}\n")
    tabship.parity(exported.folder, cases=folder / "prompts.txt", html=folder / "report.html")
    return folder / "report.html"


def test_page_stands_alone_in_light_and_dark(agent_report, troubled, page, tmp_path):
    (tmp_path / "report.html").write_text(html_report.render(troubled))
    page.set_viewport_size({"width": 380, "height": 800})
    requests, messages = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: messages.append(message.text))
    page.goto((tmp_path / "report.html").as_uri())
    assert (len(requests), messages) == (1, [])
    assert page.locator("script, img, a").count() == 0
    assert STATE in page.locator("pre").all_text_contents()
    assert MARKUP in page.title()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert page.get_by_role("img", name="Size against error").locator("circle").count() == 5
    assert page.get_by_role("img", name="against PyTorch").locator(".sampled").count() == 25
    assert page.get_by_role("img", name="The spread of Δp").count() == 5
    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]))
    assert backgrounds[0] > 200 > 50 > backgrounds[1]

    page.goto(agent_report.as_uri())
    assert page.locator("pre").all_text_contents() == [f"Look up {MARKUP}"]
    assert page.get_by_role("cell", name="route", exact=True).count() == 1
