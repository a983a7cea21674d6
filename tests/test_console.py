import asyncio
import base64
import shutil
import ssl
from dataclasses import replace
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlencode, urlsplit

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.expected_conditions import staleness_of
from selenium.webdriver.support.ui import WebDriverWait

from tests.agents import opened, rows
from tests.browser import chromium, console
from tests.helpers import json_output, output, refusal
from tests.peers.receivers import make_certificates, web_server
from tests.records import alert, scan
from tests.rig import running

PAGES = ("/", "/alerts", "/shelves", "/thresholds")
COLOURED = """return [...document.querySelectorAll("body *")].filter(each => {
    const style = getComputedStyle(each);
    return each.checkVisibility() && ["color", "backgroundColor", "borderLeftColor"].some(
        key => new Set(style[key].match(/[0-9]+/g).slice(0, 3)).size > 1);
}).length"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def replay(replayed, database):
    with console(shutil.copy(replayed[0], database)) as url:
        yield url


def find(browser, selector):
    return browser.find_element("css selector", selector)


def leave_by(browser, action):
    page = find(browser, "html")
    action()
    WebDriverWait(browser, 60, ignored_exceptions=[Exception]).until(staleness_of(page))


def tab_to(browser, is_wanted):
    for _ in range(40):
        ActionChains(browser).send_keys(Keys.TAB).perform()
        if browser.execute_script(f"const it = document.activeElement; return {is_wanted}"):
            return
    pytest.fail(f"the keyboard does not reach {is_wanted}")


def fetch(url, path, form=None, context=None, **headers):
    host = urlsplit(url).netloc
    connection = HTTPSConnection(host, context=context) if context else HTTPConnection(host)
    headers = {key.replace("_", "-"): value for key, value in headers.items()}
    headers |= {"Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
    with connection.getresponse() as answer:
        result = answer.status, answer.read().decode()
    connection.close()
    return result


def test_by_keyboard_from_the_overview_to_an_attack_its_tag_and_an_acknowledgement(
    browser, replay, replayed, database
):
    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()

    browser.get_log("browser")
    browser.get(replay)
    tab_to(browser, "it.textContent.includes('FT101 read') && it.tagName == 'A'")
    leave_by(browser, lambda: press(Keys.ENTER))
    assert find(browser, "h1").text.startswith("FT101 ")
    assert find(browser, "figure strong").text == "FT101"
    assert find(browser, "figure .observed").size["width"] > 300
    tab_to(browser, "it.name == 'outcome'")
    press(Keys.ARROW_DOWN, Keys.TAB, "the gauge disagrees", Keys.TAB, "Ann")
    leave_by(browser, lambda: press(Keys.ENTER))
    assert find(browser, "#state").text == "incident"
    (done,) = json_output("alerts", "--state", "acknowledged", "--db", database)
    assert (done["tags"][0], done["note"]) == ("FT101", "the gauge disagrees")
    assert done["acknowledged_by"] == "Ann (console)"
    browser.get(replay)
    assert "FT101 read" not in find(browser, "main").text
    assert browser.get_log("browser") == []


def test_shelving_previewing_and_every_page_on_a_tablet(browser, replay, database):
    browser.set_window_size(768, 1024)
    browser.get(replay + "/alerts/2")
    find(browser, "summary").click()
    find(browser, "[name=reason]").send_keys("being calibrated")
    leave_by(browser, find(browser, "details button").click)
    assert "sensor alerts of FT101 in plant" in find(browser, "table").text
    leave_by(browser, find(browser, "td button").click)
    assert output("shelve", "--db", database) == "Nothing is shelved.\n"
    for page in ("/alerts/6", *PAGES):
        browser.get(replay + page)
        wide = "[document.body, ...document.querySelectorAll('.scroll')]"
        assert not browser.execute_script(f"return {wide}.some(e => e.scrollWidth > e.clientWidth)")
    leave_by(browser, find(browser, "button").click)
    now = browser.find_elements("css selector", ".current td:nth-child(2)")
    assert [int(cell.text) for cell in now] == [
        len(json_output("alerts", "--kind", kind, "--db", database)) for kind in ("sensor", "event")
    ]
    browser.set_window_size(1280, 900)


async def test_the_overview_is_grey_until_it_shows_an_attack_by_itself(
    browser, tmp_path, database, tank
):
    def shows(text, is_coloured):
        def is_so(_):
            has_text = text in browser.execute_script("return document.body.innerText")
            return has_text and bool(browser.execute_script(COLOURED)) == is_coloured

        return asyncio.to_thread(WebDriverWait(browser, 40).until, is_so)

    config = tank.config()
    config["source"][0]["interval"] = "24ms"
    async with running(tmp_path, tank, config) as agent:
        await agent.says("connected")
        with console(database) as url:
            await asyncio.to_thread(browser.get, url)
            await shows("sensor score, against a threshold of 1", is_coloured=False)
            await agent.attack(is_ended=False)
            await shows("open, unacknowledged", is_coloured=True)
            agent.process.kill()
            await shows("is not being watched", is_coloured=True)
    await shows("out of date", is_coloured=True)


def test_names_and_notes_stay_text(browser, database):
    markup = "\"'><img src=x onerror=alert(1)></textarea>{{7*7}}"
    with opened(database) as store:
        store.put(scan(0, area=markup, **{markup: 1}))
        finding = alert().findings[0]._replace(tags=(markup,), text=markup)
        store.put(replace(alert(area=markup), findings=(finding,)))
    output("shelve", "--tag", markup, "--reason", markup, "--by", markup, "--db", database)
    output("ack", 1, "--note", markup, "--by", markup, "--db", database)
    with console(database) as url:
        for page in ("/", "/alerts?" + urlencode({"tag": markup}), "/alerts/1", "/shelves"):
            browser.get(url + page)
            assert markup in browser.execute_script("return document.body.innerText")
            assert browser.execute_script("return document.images.length") == 0


def test_another_sites_page_can_neither_read_nor_act(browser, replay, database):
    with web_server() as other:
        for site in (other.url, other.url.replace("127.0.0.1", "evil.test")):
            browser.get(site)
            read = (
                f"fetch('{replay}/alerts').then(a => a.text(), () => 'refused').then(arguments[0])"
            )
            assert browser.execute_async_script(read) == "refused"
            form = f"<form method=post action={replay}/ack><input name=id value=1><button>"
            browser.execute_script("document.body.innerHTML = arguments[0]", form)
            leave_by(browser, find(browser, "button").click)
            assert "Only the console's own pages can act" in find(browser, "main").text
    browser.get(replay.replace("127.0.0.1", "evil.test"))
    assert "answers only as localhost" in find(browser, "main").text
    assert fetch(replay, "/ack", {"id": 1})[0] == 403
    assert fetch(replay, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="iframe")[0] == 403
    assert rows(database, "SELECT * FROM audit") == []


def test_with_users_nothing_is_served_without_a_login_and_actions_bear_its_name(
    replayed, database, tmp_path
):
    def login(text):
        return {"Authorization": "Basic " + base64.b64encode(text.encode()).decode()}

    make_certificates(tmp_path)
    (tmp_path / "users").write_bytes("\ufeff# operators\r\nann: twelve:chärs!\r\n".encode())
    tls = ("--certificate", tmp_path / "server.pem", "--private-key", tmp_path / "server.key")
    context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    with console(shutil.copy(replayed[0], database), "--users", tmp_path / "users", *tls) as url:
        for headers in ({}, login("ann:wrong"), login("nobody:")):
            status, page = fetch(url, "/alerts", None, context, **headers)
            assert (status, "FT101" in page) == (401, False)
        own = login("ann:twelve:chärs!") | {"Origin": url}
        assert fetch(url, "/ack", {"id": 1, "who": "bob"}, context, **own)[0] == 303
    assert rows(database, "SELECT who FROM audit") == [("ann",)]


def test_another_address_needs_logins_and_encryption(tmp_path):
    # There is no database, so nothing could be served even if a check were missing.
    (users := tmp_path / "users").write_text("ann:long enough password")
    outside = ("console", "--db", tmp_path / "none.db", "--listen", "0.0.0.0:8470")
    assert "give --users" in refusal(*outside)
    assert "unencrypted" in refusal(*outside, "--users", users)


def test_bad_requests_get_a_message_and_an_empty_database_has_every_page(replay, tmp_path):
    for path, form, status in (
        ("/alerts/999999999999999999999", None, 404),
        ("/alerts?state=odd", None, 400),
        ("/alerts?before=99999999999999999999999&after=x", None, 200),
        ("/alerts?tag=ft101", None, 400),
        ("/ack", {"id": 99}, 400),
        ("/ack", {"id": 1, "note": "x" * 100_000}, 413),
        ("/shelves", {"for": "8h", "kind": "event", "reason": " "}, 400),
        ("/shelves/7/end", {"a": 1}, 400),
        ("/thresholds", {"area": "nowhere"}, 400),
    ):
        assert fetch(replay, path, form, Origin=replay)[0] == status, path
    with opened(tmp_path / "empty.db"), console(tmp_path / "empty.db") as url:
        assert [fetch(url, page)[0] for page in PAGES] == [200] * 4


def test_the_console_stops_whenever_it_is_told_to(replayed):
    for requests in range(8):
        with console(replayed[0]) as url:
            assert all(fetch(url, "/shelves")[0] == 200 for _ in range(requests))
