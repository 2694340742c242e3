"""The page in a real Chromium."""

import json
import queue
import threading

import pytest
from playwright.sync_api import expect

from spacy_crup.page.server import listen, serve

TEXT = "we gave Dara some folic acid today"


@pytest.fixture
def visit(browser, start):
    """Serve a session, and open its page. No test may raise a script error or leave the server."""
    context, servers, faults = browser.new_context(), [], []

    def run(texts=(TEXT,), **options):
        session, listener, addresses = start(texts, **options), listen(0), queue.Queue()
        finished = threading.Event()
        hooks = {"finish": lambda: finished.set() or ["Saved it", "A draft."]}
        hooks["on_ready"] = addresses.put
        thread = threading.Thread(target=serve, args=[session, listener], kwargs=hooks, daemon=True)
        thread.start()
        address, page = addresses.get(timeout=60), context.new_page()
        servers.append((thread, listener, address, finished))
        page.on("pageerror", faults.append)
        page.on("request", lambda one: one.url.startswith(address) or faults.append(one.url))
        page.goto(address)
        page.wait_for_selector(".word")
        return page

    yield run
    for thread, listener, address, finished in servers:
        if not finished.is_set():
            context.request.post(f"{address}finish", headers={"Origin": address.rsplit("/", 2)[0]})
        thread.join(60)
        listener.close()
    context.close()
    assert faults == []


@pytest.fixture
def saved(tmp_path):
    def read():
        records = map(json.loads, (tmp_path / "answers.jsonl").read_text().splitlines())
        return [
            [(one["text"][span["start"] : span["end"]], span["label"]) for span in one["spans"]]
            if one["answer"] == "accept"
            else None
            for one in records
        ]

    return read


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def marks(page):
    marked = page.locator("mark").all()
    return [" ".join(mark.locator(".word, .tag").all_text_contents()) for mark in marked]


def word(page, text):
    return page.locator(".word").get_by_text(text, exact=True)


def drag(page, first, last):
    word(page, first).hover()
    page.mouse.down()
    # `hover` would wait for ever for a word that each move draws anew.
    box = word(page, last).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.up()


def test_everything_can_be_done_by_keyboard(visit, saved):
    # Without the prior, the guess is the term and no more.
    page = visit(labels=["DRUG", "PER"], terms=[{"label": "DRUG", "pattern": "folic"}], config=None)
    assert marks(page) == ["folic DRUG"]
    press(page, "ArrowRight Shift+ArrowRight Shift+ArrowRight")
    assert marks(page) == ["folic acid today DRUG"]
    press(page, "Shift+ArrowLeft Home Space ArrowRight ArrowRight Space 2")
    assert marks(page) == ["we DRUG", "Dara PER", "folic acid DRUG"]
    press(page, "Home Backspace Enter")
    assert saved() == [[("Dara", "PER"), ("folic acid", "DRUG")]]
    expect(page.locator("#prompt")).to_contain_text("nothing left to ask")
    press(page, "u")
    assert (saved(), marks(page)) == ([], ["Dara PER", "folic acid DRUG"])
    press(page, "s f")
    assert saved() == [None]
    press(page, "Enter")
    expect(page.locator("dialog")).to_contain_text("A draft.")


def test_everything_can_be_done_by_mouse(visit, saved):
    page = visit(labels=["DRUG", "PER"])
    drag(page, "today", "folic")
    drag(page, "today", "acid")
    word(page, "we").click()
    word(page, "Dara").click()
    page.locator(".tag").nth(1).click()
    assert marks(page) == ["we DRUG", "Dara PER", "folic acid DRUG"]
    word(page, "we").click()
    page.click("#accept")
    expect(page.locator("#counts")).to_have_text("1 answer · 2 mentions")
    assert saved() == [[("Dara", "PER"), ("folic acid", "DRUG")]]


def test_a_part_of_a_token_can_be_marked(visit, saved):
    page = visit(["<b>Django</b>\tSPM8+MySQL"], terms=["django"], config=None)
    word(page, "8").click()
    press(page, "End Space")
    assert marks(page) == ["Django DRUG", "8 DRUG", "MySQL DRUG"]
    press(page, "Enter")
    assert saved() == [[("Django", "DRUG"), ("8", "DRUG"), ("MySQL", "DRUG")]]


def test_searching_and_typing_lead_to_answers_and_back_to_the_question(visit, saved):
    page = visit([TEXT, "the shop sells codeine"], terms=["folic acid"])
    question = page.text_content("#passage")
    press(page, "/")
    page.keyboard.type("Codeine")
    press(page, "Enter Enter")
    expect(page.locator("#passage")).to_contain_text("the shop sells codeine")
    press(page, "Escape t")
    page.keyboard.type("suits fit us")
    press(page, "Enter")
    expect(page.locator(".word")).to_have_text(["suits", "fit", "us"])
    press(page, "Enter")
    assert len(saved()) == 1
    expect(page.locator("#passage")).to_have_text(question)


def test_markup_stays_text_and_emoji_and_arabic_keep_their_offsets(visit, saved):
    text = "خذ 👩‍👩‍👧 😀 الأسبرين <img src=x onerror=alert(1)> </script> &amp;"
    page = visit([text], labels=["<b>"])
    expect(page.locator("#passage")).to_have_text(text)
    assert page.locator("#passage img, #labels b").count() == 0
    word(page, "الأسبرين").click()
    # In right-to-left text, the next word is to the left.
    press(page, "Home ArrowLeft")
    assert page.locator(".cursor").get_attribute("data-index") == "1"
    press(page, "Enter")
    assert saved() == [[("الأسبرين", "<b>")]]


def test_a_reload_and_a_second_tab_lose_nothing_and_answer_nothing_twice(visit, saved):
    page = visit(["one", "two", "three"])
    first = page.inner_text("#passage")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#passage")).to_have_text(first)
    press(page, "Enter")
    second = page.locator(".word").inner_text()
    press(other, "Space Space Enter")
    expect(other.locator("#notice")).to_contain_text("answered in another tab")
    page.reload()
    for tab in (page, other):
        expect(tab.locator(".word")).to_have_text(second)
    assert saved() == [[]] and first != second


def test_a_narrow_window_needs_no_sideways_scrolling(visit):
    page = visit([f"{TEXT} {'x' * 200}"], labels=["DRUG", "A_RATHER_LONG_LABEL", "PER"])
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
