import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def open_report(browser):
    """Fails the test if the page logs an error or asks for anything but itself."""
    visited = []
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: faults.append(urlsplit(request.url).path.split("/")[-1]))

    def visit(folder, name="report.html"):
        visited.append(name)
        page.goto((folder / name).as_uri())
        return page

    yield visit
    page.close()
    assert faults == visited
