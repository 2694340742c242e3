"""The page in a real Chromium."""

import json
import queue
import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from spacy_crup.page.examiner import Examiner
from spacy_crup.page.server import listen, serve
from tests.support.training import toy_texts
from tests.workflow.teach.test_session import drugs_in

TEXT = "we gave Dara some folic acid today"


@pytest.fixture
def visit(browser, start, monkeypatch):
    """Serve a session, and open its page. No test may raise a script error or leave the server."""
    context, servers, threads, faults = browser.new_context(), [], [], []
    # A process for each measurement would take most of the time.
    monkeypatch.setattr(Examiner, "__call__", lambda _, lesson: lesson.learn()[1].comparison)

    def run(texts=(TEXT,), save=lambda lesson: ["Saved it", "A draft."], **options):
        session, listener, addresses = start(texts, **options), listen(0), queue.Queue()
        hooks = {"save": save, "on_ready": addresses.put}
        thread = threading.Thread(target=serve, args=[session, listener], kwargs=hooks, daemon=True)
        thread.start()
        address, page = addresses.get(timeout=60), context.new_page()
        page.session = session
        threads.append((thread, listener))
        page.on("pageerror", faults.append)
        page.on("request", lambda one: one.url.startswith(address) or faults.append(one.url))
        page.goto(address)
        settle(page)
        return page

    def remembering(*arguments, **options):
        servers.append(server := make_server(*arguments, **options))
        return server

    monkeypatch.setattr("spacy_crup.page.server.make_server", remembering)
    yield run
    context.close()
    for server in servers:
        server.shutdown()
    for thread, listener in threads:
        thread.join(60)
        listener.close()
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


def settle(page):
    """Until every action is done, and the card has been there long enough to be judged."""
    page.evaluate(
        """async () => { const { state } = await import("./store.js");
        while (!state.progress || state.waiting || performance.now() - state.card?.shownAt < 260)
          await new Promise((resolve) => setTimeout(resolve, 10));
        return true }"""
    )


def press(page, keys):
    """At full speed, but it waits for each text before it answers."""
    for key in keys.split():
        if key in ("Enter", "s"):
            settle(page)
        page.keyboard.press(key)
    settle(page)


def marks(page):
    return page.locator("mark").evaluate_all(
        "marks => marks.map((mark) => `${mark.ariaLabel} ${mark.textContent}`)"
    )


def word(page, text):
    return page.locator(".word").get_by_text(text, exact=True)


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    """In many small steps, to where the word was when the drag began."""
    start, end = (middle(word(page, one)) if isinstance(one, str) else one for one in (start, end))
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=15)
    page.mouse.up()
    settle(page)


def hold_answer(page):
    """Hold back the next answer, and return a function that lets it go.

    The server holds it, because the browser's interception can start too late for it.
    """
    session, has_come, may_pass = page.session, threading.Event(), threading.Event()

    def answer(*arguments, **options):
        del session.answer
        has_come.set()
        may_pass.wait(60)
        session.answer(*arguments, **options)

    def release():
        assert has_come.wait(60)
        may_pass.set()
        settle(page)

    session.answer = answer
    return release


def test_everything_can_be_done_by_keyboard(visit, saved):
    page = visit(labels=["DRUG", "PER"])
    press(page, "End ArrowLeft ArrowLeft Space Shift+ArrowRight Shift+ArrowRight")
    assert marks(page) == ["folic acid today DRUG"]
    press(page, "Shift+ArrowLeft Home Space ArrowRight ArrowRight 2 Space")
    assert marks(page) == ["we DRUG", "Dara PER", "folic acid DRUG"]
    press(page, "Home Backspace Enter")
    assert saved() == [[("Dara", "PER"), ("folic acid", "DRUG")]]
    expect(page.locator("#prompt")).to_contain_text("nothing left to ask")
    press(page, "u e")
    assert (saved(), marks(page)) == ([], ["Dara PER", "folic acid DRUG"])
    expect(page.locator("#explanation")).to_contain_text("considers no words")
    press(page, "u")
    assert marks(page) == ["we DRUG", "Dara PER", "folic acid DRUG"]
    press(page, "f Escape Enter")
    expect(page.locator("dialog")).to_be_hidden()
    press(page, "f Enter")
    expect(page.locator("dialog")).to_contain_text("A draft.")


def test_a_smooth_drag_marks_what_it_covers(visit, saved):
    page = visit(labels=["DRUG", "A_RATHER_LONG_LABEL"])
    drag(page, "some", "acid")
    assert marks(page) == ["some folic acid DRUG"]
    drag(page, "some", "folic")
    box = page.locator(".box").bounding_box()
    drag(page, (box["x"] + box["width"], box["y"] + 10), "today")
    assert marks(page) == ["folic acid today DRUG"]
    drag(page, middle(page.locator(".tag")), "acid")
    word(page, "we").click()
    word(page, "Dara").click()
    page.locator(".tag").nth(1).click()
    word(page, "we").click()
    expect(page.locator(".cursor")).to_have_text("we")
    page.click("#accept")
    expect(page.locator("#counts")).to_have_text("1 answer · 2 mentions")
    assert saved() == [[("Dara", "A_RATHER_LONG_LABEL"), ("folic acid", "DRUG")]]


def test_marks_nest_and_an_overshoot_gives_the_neighbour_back(visit, saved):
    page = visit(labels=["DRUG", "ORDER"])
    drag(page, "folic", "acid")
    press(page, "Home Space" + " Shift+ArrowRight" * 4 + " Shift+ArrowLeft" * 4)
    assert marks(page) == ["we DRUG", "folic acid DRUG"]
    press(page, "Backspace End ArrowLeft n Shift+ArrowLeft Shift+ArrowLeft")
    assert marks(page) == ["some folic acid ORDER", "folic acid DRUG"]
    page.keyboard.down("Shift")
    drag(page, "folic", "gave")
    page.keyboard.up("Shift")
    press(page, "u Enter")
    assert saved() == [[("some folic acid", "ORDER"), ("folic acid", "DRUG")]]


def test_a_part_of_a_token_can_be_marked(visit, saved):
    page = visit(["<b>Django</b>\tSPM8+MySQL"])
    word(page, "Django").click()
    word(page, "8").click()
    press(page, "End Space Enter")
    assert saved() == [[("Django", "DRUG"), ("8", "DRUG"), ("MySQL", "DRUG")]]


def test_typing_during_a_delayed_answer_stays_typing(visit, saved):
    page = visit(["one", "two", "three"])
    release = hold_answer(page)
    page.keyboard.press("Enter")
    page.keyboard.type("tus")
    expect(page.locator("#card")).to_have_class("leaving")
    release()
    page.keyboard.type(" suffer")
    expect(page.locator("#sentence")).to_have_value("us suffer")
    expect(page.locator("#sentence")).to_be_focused()
    assert saved() == [[]]


def test_keys_during_a_delayed_answer_wait_their_turn_but_spare_the_unseen_text(visit, saved):
    page = visit(["one", "two", "three"])
    first, release = page.inner_text("#passage"), hold_answer(page)
    for key in ("Enter", "Enter", "Home", "Space"):
        page.keyboard.press(key)
    release()
    assert (saved(), marks(page)) == ([[]], [])
    expect(page.locator("#notice")).to_contain_text("did nothing")
    release = hold_answer(page)
    for key in ("Enter", "u", "u"):
        page.keyboard.press(key)
    release()
    assert (saved(), page.inner_text("#passage")) == ([], first)


def test_a_double_click_accepts_one_text(visit, saved):
    page = visit(["one", "two", "three"])
    # The page's own clock times the clicks, so that a slow machine cannot part them.
    page.evaluate(
        """() => new Promise((done) => {
        accept.click(); setTimeout(() => done(accept.click()), 150) })"""
    )
    settle(page)
    assert saved() == [[]]


def test_edits_outlast_a_search_a_typed_sentence_and_a_reload(visit, saved):
    page = visit([TEXT, "the shop sells codeine"])
    question = page.text_content("#passage")
    press(page, "Home Space /")
    edited = marks(page)
    page.keyboard.type("Codeine")
    press(page, "Enter")
    press(page, "ArrowDown Enter")
    expect(page.locator("#passage")).to_contain_text("the shop sells codeine")
    press(page, "Escape t")
    page.keyboard.type("suits fit us")
    press(page, "Enter")
    expect(page.locator(".word")).to_have_text(["suits", "fit", "us"])
    press(page, "End Space Escape")
    assert (page.text_content("#passage"), marks(page)) == (question, edited)
    page.reload()
    settle(page)
    assert marks(page) == edited
    press(page, "t")
    page.keyboard.type("suits fit us")
    press(page, "Enter Enter")
    assert saved() == [[("us", "DRUG")]]


def test_markup_stays_text_and_mixed_directions_keep_their_places(visit, saved):
    text = "خذ folic acid 👩‍👩‍👧 الأسبرين <img src=x onerror=alert(1)> </script> &amp;"
    page = visit([text], labels=["<b>"])
    expect(page.locator("#passage")).to_have_text(text)
    drag(page, "folic", "acid")
    assert page.locator("#passage img, #labels b, #marks b").count() == 0
    assert page.locator(".tag").bounding_box()["x"] == pytest.approx(
        word(page, "folic").bounding_box()["x"], abs=4
    )
    # The arrows follow the eye, which meets the end of the Latin words first.
    for expected in ("acid", "folic"):
        press(page, "Home " * (expected == "acid") + "ArrowLeft")
        expect(page.locator(".cursor")).to_have_text(expected)
    word(page, "الأسبرين").click()
    press(page, "Enter")
    assert saved() == [[("folic acid", "<b>"), ("الأسبرين", "<b>")]]


def test_letter_keys_work_on_a_russian_layout(visit, saved):
    page = visit()
    event = {"key": "\u044b", "code": "KeyS", "bubbles": True}
    page.dispatch_event("#passage", "keydown", event)
    settle(page)
    assert saved() == [None]


def test_a_second_tab_overwrites_nothing(visit, saved):
    page = visit(["one two"])
    other = page.context.new_page()
    other.route("**/progress", lambda route: None)  # It never hears of the first tab's work.
    other.goto(page.url)
    press(page, "Home Space Enter")
    press(other, "End Space Enter")
    expect(other.locator("#notice")).to_contain_text("Another tab has answered")
    assert (saved(), marks(other)) == ([[("one", "DRUG")]], ["two DRUG"])
    press(other, "Enter")
    press(page, "u")
    assert (saved(), marks(page)) == ([[("one", "DRUG")]], ["two DRUG"])


def test_a_network_cut_loses_nothing_and_leaves_no_message(visit, saved):
    page = visit(["one", "two"])
    page.context.set_offline(True)
    page.keyboard.press("Enter")
    expect(page.locator("#activity")).to_have_text("Not connected")
    page.context.set_offline(False)
    settle(page)
    assert saved() == [[]]
    expect(page.locator("#notice")).to_be_hidden()


def test_a_reload_while_it_saves_shows_the_end(visit):
    may_end = threading.Event()
    page = visit(save=lambda lesson: may_end.wait(60) and ["Saved it"])
    press(page, "Home Space Enter f")
    with page.expect_request("**/save"):
        page.keyboard.press("Enter")
    with page.expect_request("**/save"):
        page.reload()
    expect(page.locator("dialog")).to_contain_text("Saving")
    may_end.set()
    expect(page.locator("dialog")).to_contain_text("Saved it")


def test_the_page_follows_the_model_and_guesses_as_the_saved_one_does(visit):
    page = visit([text for text in toy_texts(300) if drugs_in(text)])
    session, asked = page.session, page.text_content("#passage")
    assert marks(page) == []
    answered = [text for text in dict.fromkeys(toy_texts(30)) if text.strip() != asked]
    for text in answered[:-1]:
        session.answer(text, drugs_in(text))
    session.answer(slip := "we gave Chen some aspirin today", [])
    press(page, "t")
    page.keyboard.type("nothing")
    press(page, "Enter Enter")
    expect(page.locator("mark")).to_have_count(1, timeout=60_000)
    expect(page.locator("#score-rows")).to_contain_text("DRUG", timeout=60_000)
    expect(page.locator("#disagreements")).to_contain_text("aspirin")
    press(page, "r")
    assert page.text_content("#passage") == slip

    nlp, _ = session.lesson().learn(measure=False)
    texts = [text.strip() for text in set(toy_texts(400)).difference(answered)]
    shown = page.evaluate(
        """async (texts) => { const { look } = await import("./actions.js"), shown = [];
        for (const text of texts) {
          await new Promise((resolve) => look(text, resolve));
          shown.push([...document.querySelectorAll("mark")].map((mark) => mark.ariaLabel));
        }
        return shown }""",
        texts,
    )
    assert len(texts) > 150
    assert shown == [[entity.text for entity in doc.ents] for doc in nlp.pipe(texts)]


def test_a_narrow_window_needs_no_sideways_scrolling_and_shows_each_texts_start(visit):
    texts = [f"{word} {TEXT * 12} {word * 60}" for word in ("one", "two")]
    page = visit(texts, labels=["DRUG", "A_RATHER_LONG_LABEL", "PER"])
    page.set_viewport_size({"width": 340, "height": 500})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.click("#accept")
    settle(page)
    expect(page.locator(".word").first).to_be_in_viewport()
