"""The page in a real Chromium."""

import os
import random
import shutil

import pytest
from page_server import recorded_lines, served
from playwright.sync_api import expect, sync_playwright

from cluegym.envs.davinci.games import DavinciGames
from cluegym.play.record_file import RecordFile
from cluegym.play.roster import Roster
from cluegym.play.routes import make_app

CHROMIUM = os.environ.get("CLUEGYM_BROWSER") or shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = '<img src=x onerror="console.error(1)"><b>bold</b>'
NO_PAUSES = "const wait = setTimeout; window.setTimeout = (act, time) => wait(act, time <= 1000 ? 0 : time);"
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CLUEGYM_REQUIRE_BROWSER"),
    reason="no Chromium is installed, so the browser tests are left out",
)
expect.set_options(timeout=90_000)  # the first move of a game may compile its engine


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    lines = recorded_lines(folder, "easy", {MARKUP: "first"}, 60)
    lines += [lines[0][:50], *recorded_lines(folder, "davinci", {MARKUP: "expert"}, 2)]
    (folder / "games.jsonl").write_text("\n".join(lines))
    app = make_app(Roster(), RecordFile(folder / "games.jsonl"))
    with served(app) as app.state.address:
        yield app.state


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CLUEGYM_REQUIRE_BROWSER is set, but no Chromium is installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def open_page(browser, site):
    """Each test also checks that nothing was logged as an error, or fetched from elsewhere."""
    contexts, faults = [], []

    def open_page(fragment="new", **device):
        contexts.append(browser.new_context(reduced_motion="reduce", **device))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.add_init_script(NO_PAUSES)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(site.address) or faults.append(request.url))
        page.goto(f"{site.address}#{fragment}")
        return page

    open_page.faults = faults
    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def start_codebreaker(page, site, level, secret):
    page.click(f"#level-{level}")
    page.click("#start-codebreaker")
    expect(page.locator("#slot-0")).to_be_visible()
    batch = site.games[page.url.split("key=")[1]].batch
    batch.start(batch.all_games, {"secret": secret})


def draft(page):
    return " ".join(text or "_" for text in page.locator(".current .peg").all_inner_texts())


def clicks(page, *ids):
    for each in ids:
        page.click(f"#{each}")


def expect_row(page, number):
    expect(page.locator(".status")).to_contain_text(f"Row {number} of")


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_game_of_code_breaker_is_played_with_every_gesture(open_page, site):
    page = open_page()
    start_codebreaker(page, site, "medium", [0, 5, 2, 3])
    clicks(page, "slot-2", "color-5", "slot-0", "color-0", "color-2")
    assert draft(page) == "Re Bl Gr _"
    page.dblclick("#slot-2")
    assert draft(page) == "Re Bl _ _"
    page.dblclick("#confirm")
    expect_row(page, 2)
    expect(page.locator(".played .clue")).to_have_attribute("aria-label", "1 exact, 1 misplaced")

    clicks(page, "slot-2", "peg-0-1")
    assert draft(page) == "_ _ Bl _"
    page.reload()
    expect_row(page, 2)
    assert draft(page) == "_ _ Bl _"
    page.click("#copy-0")
    assert draft(page) == "Re Bl _ _"

    clicks(page, "odds", "hint", "use-hint", "confirm")
    expect_row(page, 3)
    expect(page.locator(".heat td")).to_have_count(4 * 6)
    clicks(page, "color-0", "color-5", "color-2", "color-3", "confirm")
    expect(page.locator(".status")).to_have_text("You found it in 3 rows")
    expect(page.locator("#best-0 .peg")).to_have_count(4)
    expect(page.locator("#best-1")).to_have_text("✓ the same")

    with page.expect_download() as download:
        page.click("#save")
    assert RecordFile(download.value.path()).positions(1, None)[-1].won


def test_code_breaker_is_played_by_keyboard_alone(open_page, site):
    page = open_page()
    start_codebreaker(page, site, "easy", [4, 0, 2])
    for key in ("5", "2", "3", "ArrowLeft", "Delete", "ArrowRight", "Backspace"):
        page.keyboard.press(key)
    assert draft(page) == "Pu _ _"
    page.keyboard.press("Enter")
    expect_row(page, 2)
    for key in ("ArrowUp", "1", "3", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".status")).to_have_text("You found it in 2 rows")


def test_on_a_phone_a_double_tap_removes_a_peg_and_twenty_rows_fit_the_width(open_page, site):
    page = open_page(**PHONE)
    start_codebreaker(page, site, "extreme", [6, 6, 6, 5, 5, 5])
    page.tap("#color-1")
    box = page.locator("#slot-0").bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 10, box["y"] + 10)
    assert draft(page) == "_ _ _ _ _ _"
    for row in range(2, 21):
        page.tap("#color-0")
        page.tap("#confirm")
        expect_row(page, row)
    expect(page.locator("#slot-5")).to_be_in_viewport()
    assert fits_the_screen(page)


def test_a_refused_row_shows_why_and_stays(open_page, site):
    page = open_page()
    start_codebreaker(page, site, "easy", [0, 1, 2])
    page.click("#confirm")
    expect(page.locator("#message")).to_have_text("A row needs at least one peg.")
    expect_row(page, 1)
    assert "400" in open_page.faults.pop()  # Chromium logs each refused request


def test_two_tabs_play_their_own_games(open_page, site):
    first = open_page()
    second = first.context.new_page()
    second.goto(first.url)
    start_codebreaker(first, site, "easy", [0, 1, 2])
    start_codebreaker(second, site, "hard", [0, 1, 2, 3, 4])
    clicks(first, "color-4", "confirm")
    expect_row(first, 2)
    clicks(second, "color-6")
    for page, row, pegs in ((first, 2, "_ _ _"), (second, 1, "Br _ _ _ _")):
        page.reload()
        expect_row(page, row)
        assert draft(page) == pegs


def click_through_davinci(page, site):
    """Plays to the end and returns the kinds of button that it pressed. It guesses blindly until the pool is empty."""
    expect(page.locator(".seat").first).to_be_visible()
    live, generator, pressed = site.games[page.url.split("key=")[1]], random.Random(0), set()
    while True:
        buttons = page.locator(".seat button, .pool button:enabled, #stop, #next-game, #save")
        expect(buttons.first).to_be_visible()
        names = buttons.evaluate_all("buttons => buttons.map((button) => button.id)")
        if names == ["save"]:
            return pressed
        name, step = "stop" if "stop" in names else generator.choice(names), live.step
        pressed.add(name.split("-")[0])
        if name.startswith("tile"):
            page.click(f"#{name}")
            values = possible_values(live, *map(int, name.split("-")[1:])) if "reveal" in pressed else range(12)
            name = f"value-{generator.choice(values)}"
        shown = page.query_selector(".game")
        page.click(f"#{name}")
        shown.wait_for_element_state("hidden")
        assert live.step > step
        assert fits_the_screen(page)


def possible_values(live, target, position):
    (odds,) = [
        each["odds"] for each in live.board()["odds"] if (each["target"], each["position"]) == (target, position)
    ]
    return ["-" if value == 12 else value for value, chance in enumerate(odds) if chance]


def seed_the_next_deal(monkeypatch, seed):
    start = DavinciGames.start
    monkeypatch.setattr(DavinciGames, "start", lambda games, **given: games.seed(seed) or start(games, **given))


def test_a_davinci_match_with_dashes_is_played_by_clicking(open_page, site, monkeypatch):
    seed_the_next_deal(monkeypatch, 0)
    page = open_page()
    page.click("#match")
    page.select_option("#seat-1", "random")
    page.click("#start-davinci")
    assert click_through_davinci(page, site) == {"draw", "tile", "stop", "place", "reveal", "next"}
    expect(page.locator(".status")).to_contain_text("won the match")


def test_four_seats_are_played_on_a_phone(open_page, site, monkeypatch):
    seed_the_next_deal(monkeypatch, 0)
    page = open_page(**PHONE)
    clicks(page, "players-4", "start-davinci")
    assert {"draw", "tile"} <= click_through_davinci(page, site)
    expect(page.locator(".tile.unknown")).to_have_count(0)


def test_davinci_has_odds_and_a_hint_and_a_double_click_draws_one_tile(open_page, site):
    page = open_page()
    page.click("#start-davinci")
    page.dblclick("#draw-black")
    for tiles in (2, 4, 6, 8):
        expect(page.locator(".tiles .tile")).to_have_count(tiles)
        page.click("#draw-white")
    expect(page.locator(".hand")).to_be_visible()
    clicks(page, "odds", "hint")
    expect(page.locator(".heat td")).to_have_count(4 * 12)
    page.click(".value.hinted")
    expect(page.locator(".log")).to_contain_text("You named")


def test_a_network_is_watched_a_move_at_a_time_with_its_probabilities(open_page):
    page = open_page()
    page.select_option("#player", "trained")
    page.click("#start-codebreaker")
    expect(page.locator(".likeliest li")).to_have_count(7)
    page.click("#next")
    expect(page.locator(".current .peg:not(.blank)")).to_have_count(1)
    page.click("#run")
    expect(page.locator(".status")).to_contain_text("trained found it")


def test_records_list_their_worst_games_and_faults_and_a_name_stays_text(open_page, site):
    page = open_page("")
    expect(page.locator(".who b").first).to_have_text(MARKUP)
    page.click("#page-last")
    expect(page.locator(".fault")).to_have_text("Line 61 of games.jsonl: It is cut short.")
    page.click("#worst-true")
    page.get_by_text("Won in 5 rows").first.click()
    page.click("#last")
    expect(page.locator(".status")).to_have_text(f"{MARKUP} found it in 5 rows")
    expect(page.locator("main img")).to_have_count(0)


def test_a_record_is_stepped_through_from_any_seat_and_saved_as_a_gif(open_page):
    page = open_page("record?line=62")
    expect(page.locator("#row-1 .tile.unknown")).to_have_count(4)
    page.select_option("#view", "Seat 1: greedy")
    expect(page.locator("#row-0 .tile.unknown")).to_have_count(4)
    page.select_option("#view", "All tiles")
    expect(page.locator(".tile.unknown")).to_have_count(0)
    clicks(page, "forward", "forward", "back")
    expect(page.locator(".log li")).to_have_count(1)
    with page.expect_download() as download:
        page.click("#gif")
    assert download.value.path().read_bytes().startswith(b"GIF89a")
