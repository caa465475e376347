"""No click or key is dropped, or lands in the wrong place."""

import pytest
from page_driving import (
    LAPTOP,
    PHONE,
    clicks,
    draft,
    expect_row,
    keys,
    live_game,
    new_game,
    play_until,
    seed_the_deals,
    start_codebreaker,
)
from playwright.sync_api import expect


def center_of(page, selector):
    expect(page.locator(selector)).to_be_visible()
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_four_times(page, selector):
    """As the system counts them: one run of clicks."""
    page.mouse.move(*center_of(page, selector))
    for count in range(1, 5):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(400)


def test_four_clicks_on_draw_are_four_draws_even_while_the_others_draw(open_page, site):
    page = open_page(new_game(site, "davinci-3", [None, "greedy", "greedy"])[1], has_pauses=True)
    click_four_times(page, "#draw-black")
    expect(page.locator("#row-0 .tiles .tile")).to_have_count(4)


def test_four_clicks_on_next_move_are_four_moves_even_if_the_server_is_slow(open_page, site):
    live, fragment = new_game(site, "davinci-2", ["greedy", "greedy"])
    page, held = open_page(fragment), []
    page.route("**/moves", lambda route: route.continue_() if held else held.append(route))
    click_four_times(page, "#next")
    held[0].continue_()
    expect(page.locator(".tiles .tile")).to_have_count(4)
    assert live.step == 4


def test_pause_holds_though_a_move_is_drawn_during_the_click(open_page, site):
    page = open_page(new_game(site, "davinci-4", ["greedy"] * 4)[1], has_pauses=True)
    page.click("#run")
    page.mouse.down()
    page.wait_for_function(
        "(before) => document.querySelectorAll('.tile').length > before", arg=page.locator(".tile").count()
    )
    page.mouse.up()
    assert page.inner_text("#run") == "Run"


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=str)
def test_the_buttons_stay_in_place_as_the_lists_beside_them_change(open_page, site, monkeypatch, size):
    seed_the_deals(monkeypatch, 0)
    page, places, lengths = open_page(new_game(site, "davinci-2", ["trained", "greedy"])[1], size), set(), set()
    for _ in range(14):
        places.add(center_of(page, "#next"))
        lengths.add(page.locator(".likeliest li").count())
        with page.expect_response("**/moves"):
            page.click("#next")
    assert (len(places), len(lengths) > 2) == (1, True)


def test_the_log_stays_where_it_was_scrolled_to(open_page):
    page = open_page("record?line=64&move=20")
    page.locator(".log ol").evaluate("(log) => (log.scrollTop = 100)")
    page.click("#forward")
    expect(page.locator(".log li")).to_have_count(21)
    assert page.locator(".log ol").evaluate("(log) => log.scrollTop") >= 100


def test_after_choosing_a_view_the_arrow_steps_and_the_view_stays(open_page):
    page = open_page("record?line=62")
    page.focus("#view")
    page.select_option("#view", "Seat 1: greedy")
    expect(page.locator("#row-0 .tile.unknown")).to_have_count(4)
    keys(page, "ArrowRight")
    expect(page.locator(".log li")).to_have_count(1)
    assert page.input_value("#view") == "Seat 1: greedy"
    expect(page.locator("#row-0 .tiles .tile.unknown")).to_have_count(4)


def test_next_keeps_the_seat_among_equal_names_and_goes_past_a_page_and_a_fault(open_page, site):
    assert [site.records[line]["agents"][2] for line in (124, 125)] == ["greedy", "greedy"]
    page = open_page("record?line=124&seat=2")
    for start, following in ((None, 125), (30, 31), (60, 62)):
        if start:
            page.goto(f"{site.address}#record?line={start}")
            expect(page.locator(".where")).to_have_text(f"Line {start}")
        page.click("#following")
        expect(page.locator(".where")).to_have_text(f"Line {following}")
        assert start or page.input_value("#view") == "Seat 2: greedy"
    page.click("#list")
    expect(page.locator(".pages")).to_contain_text("Page 3 of 3")


def test_every_step_of_a_basic_davinci_game_changes_the_board(open_page):
    page = open_page("record?line=62")
    boards = [page.inner_html(".felt")]
    while page.is_enabled("#forward"):
        keys(page, "ArrowRight")
        boards.append(page.inner_html(".felt"))
    assert len(set(boards)) == len(boards) > 10


def test_digits_go_on_along_a_copied_row_and_u_uses_the_hint(open_page, site):
    page = open_page()
    start_codebreaker(page, site, "easy", [4, 0, 2])
    keys(page, *"111", "Enter", "ArrowUp", *"234")
    expect_row(page, 2)
    assert draft(page) == "Ye Bl Or"
    keys(page, "h")
    expect(page.locator(".hint")).to_be_visible()
    keys(page, "u")
    assert draft(page).split() == page.locator(".hint .peg").all_inner_texts() != ["Ye", "Bl", "Or"]


def test_davinci_is_played_by_keyboard_alone(open_page, site, monkeypatch):
    seed_the_deals(monkeypatch, 0)
    live, fragment = new_game(site, "davinci-2", [None, "random"])
    page = open_page(fragment)
    expect(page.locator(".my-move")).to_be_visible()
    keys(page, *"wbwb")
    expect(page.locator(".status")).to_have_text("Draw a clue tile")
    keys(page, "b")
    expect(page.locator("#tile-1-0")).to_be_focused()
    lowest = live.games.position(0).rows[1][0].value  # read now, since the opponent's turn may put a tile before it
    keys(page, "ArrowRight", "Enter", "Escape", "ArrowLeft", *str(lowest), "Enter")
    expect(page.locator("#tile-1-1")).to_be_focused()
    keys(page, "1", "0", "Enter")
    expect(page.locator("#move-2")).to_be_visible()
    guesses = [(move["position"], move["value"]) for move in live.board()["moves"][1:3]]
    assert guesses == [(0, lowest), (1, 10)]


def test_a_tab_that_is_behind_catches_up_instead_of_showing_a_hint(open_page, site):
    live, fragment = new_game(site, "easy", [None])
    page = open_page(fragment)
    expect_row(page, 1)
    live.play(0, {"guess": [0, 0, 0]})
    page.click("#hint")
    expect_row(page, 2)
    expect(page.locator("#message")).to_contain_text("moved on")
    expect(page.locator(".hint")).to_have_count(0)


def test_each_game_keeps_its_own_draft(open_page, site):
    page, games = open_page(), {level: new_game(site, level, [None])[1] for level in ("easy", "medium")}
    for level, key, pegs in (("easy", "1", "Re _ _"), ("medium", "2", "Ye _ _ _"), ("easy", "3", "Re Bl _")):
        page.goto(f"{site.address}#{games[level]}")
        expect(page.locator("h1 small")).to_contain_text(level.capitalize())
        keys(page, key)
        assert draft(page) == pegs


def test_a_slow_first_load_never_replaces_the_game_opened_since(open_page, site):
    page, held = open_page(), []
    expect(page.locator(".lobby")).to_be_visible()
    page.route("**/offer", lambda route: route.continue_() if held else held.append(route))
    page.reload()
    while not held:
        page.wait_for_timeout(20)
    page.goto(f"{site.address}#{new_game(site, 'easy', [None])[1]}")
    expect(page.locator(".game")).to_be_visible()
    with page.expect_event("requestfinished"):
        held[0].continue_()
    page.wait_for_timeout(200)  # nothing marks that the late reply changed nothing
    keys(page, "1")
    assert draft(page) == "Re _ _"


def test_a_save_or_a_gif_that_fails_says_so(open_page, site):
    live, fragment = new_game(site, "davinci-2", ["greedy", "greedy"])
    play_until(live, lambda live: False)
    page = open_page(fragment)
    expect(page.locator("#save")).to_be_visible()
    del site.games[fragment.split("=")[1]]
    page.click("#save")
    expect(page.locator("#message")).to_contain_text("Nothing was saved. That game is gone")
    page.goto(f"{site.address}#record?line=1")
    page.route("**/gif?*", lambda route: route.abort())
    page.click("#gif")
    expect(page.locator("#message")).to_contain_text("Nothing was saved. The server does not answer")


def test_watching_follows_the_networks_seat_and_the_view_can_change(open_page, site):
    page = open_page()
    page.select_option("#seat-0", "greedy")
    page.select_option("#seat-1", "trained")
    clicks(page, "start-davinci", "next")
    expect(page.locator(".likeliest h3")).to_have_text("The next move of trained")
    expect(page.locator("#row-0 .tile.unknown")).to_have_count(1)
    page.select_option("#view", "Seat 0: greedy")
    expect(page.locator("#row-0 .tile.unknown")).to_have_count(0)
    assert live_game(page, site).step == 1
