"""The page and the API behind a real nginx, under a path, with the manual's configuration."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.search.server.browsing import check_report, expect_hits, long_report
from tests.search.server.serving import ODD_ID, serving

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[3] / "docs" / "serve.md"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""


@pytest.fixture(scope="module")
def port(site, tmp_path_factory):
    """The port of loopback at which nginx has the server under /tickets/."""
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("needs nginx on the PATH")
    folder = tmp_path_factory.mktemp("nginx")
    with serving(site / "tickets", site / "index", "sesame") as server:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        location = MANUAL.read_text().split("```nginx\n")[1].split("```")[0]
        location = location.replace("http://127.0.0.1:8000/", str(server.base_url))
        (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, location=location))
        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                while not (folder / "nginx.pid").exists():  # It is written once the port is open.
                    assert nginx.poll() is None
                    time.sleep(0.05)
                yield port
            finally:
                nginx.terminate()


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])
def test_a_long_report_is_paged_opened_and_returned_to(scripts, port, browser, index):
    report, password = long_report(index, "T-7"), {"username": "me", "password": "sesame"}
    hits = index.search(report, 30)[0]
    with browser.new_page(http_credentials=password, java_script_enabled=scripts) as page:
        page.goto(f"http://tickets.test:{port}/tickets/")
        statuses = set()
        page.on("response", lambda response: statuses.add(response.status))
        page.get_by_role("link", name="New report").click()
        check_report(page, report)
        page.get_by_text("Show more").click()
        expect_hits(page, hits)
        page.locator(".open").nth(24).click()
        expect(page.locator("article h1")).to_have_text(hits[24].title)
        page.get_by_text("Back to the list").click()
        expect(page.locator(".open").nth(24)).to_be_focused()
        expect(page.locator(".open").nth(24)).to_be_in_viewport()
        expect(page.locator("textarea")).to_have_value(report)
        assert page.url.startswith(f"http://tickets.test:{port}/tickets/?")
    assert statuses == {200, 303}


def test_a_program_posts_what_is_too_long_for_a_url(port, index):
    url, asked = f"http://127.0.0.1:{port}/tickets/", {"q": long_report(index, "T-7")}
    with httpx.Client(base_url=url, auth=("", "sesame"), trust_env=False, timeout=60) as client:
        assert client.get("search", params=asked).status_code == 414
        found = client.post("search", json=asked).json()["hits"]
        assert found[0]["document_id"] == index.search(asked["q"])[0][0].document_id
        document = client.get("documents/odd%2F1%20%3F%26%23%25%2B%3Ci%3E")
        assert document.json()["document_id"] == ODD_ID
