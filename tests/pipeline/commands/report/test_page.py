"""The page, in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

import pipeline
import solver
from pipeline.commands.show import picture
from solver.board.puzzle import Puzzle
from tests.support import runs

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
MARKUP = '</script><img src=x onerror="document.title=1"><b>{{ 7 * 7 }} $x_1$'

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="the page is not tested: chromium is missing")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    """A page may log no error and ask for nothing but itself."""
    context, faults = browser.new_context(offline=True), []

    def visit(file, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda asked: asked.url != file.as_uri() and faults.append(asked.url))
        page.goto(file.as_uri())
        return page

    yield visit
    context.close()
    assert faults == []


def page_of(folder, boards, name="run", **options):
    file = runs.write_boards(folder / "<i>in.parquet", boards)
    pipeline.solve(file, folder / name, heuristic="flow", memory=1, in_process=True, **options)
    return folder / "page.html", pipeline.report(folder / name, html=folder / "page.html").as_dict()


@pytest.fixture(scope="module")
def classic(tmp_path_factory):
    return page_of(tmp_path_factory.mktemp("page"), [*runs.classic_boards(12), MARKUP], "<b>run")


def position(page):
    """The board as it is drawn: from where each knight stands on the screen."""
    knights = page.eval_on_selector_all(
        "#board .piece",
        """knights => knights.map(knight => {
            const { e, f } = new DOMMatrix(knight.style.transform);
            return [f, e, knight.classList.contains("black") ? "1" : "0"];
        })""",
    )
    goal = page.get_attribute("#stepper", "data-goal")
    rows = [["#" if cell == "#" else "*" for cell in row] for row in goal.split("/")]
    for row, column, symbol in knights:
        rows[row][column] = symbol
    return "/".join(map("".join, rows))


def test_arrow_keys_step_a_solution_to_the_goal(visit, classic):
    file, summary = classic
    page, longest = visit(file), summary["longest"][0]
    seen = [position(page)]
    for _ in range(longest["length"] + 1):  # one more than there are
        page.keyboard.press("ArrowRight")
        seen.append(position(page))
    assert seen[0] == longest["board"]
    assert seen[-2:] == [runs.CLASSIC_GOAL] * 2
    assert len(set(seen)) == longest["length"] + 1
    assert page.inner_text("#progress").endswith("the goal")
    assert page.locator(".misplaced").count() == 0
    page.keyboard.press("ArrowLeft")
    assert position(page) == seen[-3]


def test_buttons_step_the_chosen_solution(visit, classic):
    file, summary = classic
    page, chosen = visit(file, width=375), summary["longest"][3]
    page.select_option("#solution", index=3)
    page.get_by_label("Next move").click()
    assert page.inner_text("#moves .current") == chosen["moves"].split()[0]
    page.get_by_label("Previous move").click()
    assert position(page) == chosen["board"]
    page.get_by_label("Last position").click()
    assert position(page) == runs.CLASSIC_GOAL
    page.get_by_label("First position").click()
    assert position(page) == chosen["board"]


def test_a_board_with_holes_and_several_empty_squares(visit, tmp_path):
    file, _ = page_of(tmp_path, ["1*1#/*#*#/0*0#"], goal="0*0#/*#*#/1*1#")
    page = visit(file)
    page.locator("#moves button").last.click()
    assert page.inner_text("#progress") == "Move 16 of 16: the goal"
    assert position(page) == "0*0#/*#*#/1*1#"


def test_each_solution_is_stepped_on_the_board_of_its_own_goal(visit, tmp_path):
    boards, goals = [*runs.classic_boards(1), "1*1/***/0*0"], [runs.CLASSIC_GOAL, "0*0/***/1*1"]
    file = runs.write_boards(tmp_path / "in.parquet", boards, goal=goals)
    pipeline.solve(file, tmp_path / "run", heuristic="flow", memory=1, in_process=True)
    pipeline.report(tmp_path / "run", html=tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=320)
    for index, goal in enumerate(goals):
        page.select_option("#solution", index=index)
        page.get_by_label("Last position").click()
        assert position(page) == goal
        assert page.inner_text("#progress").endswith("the goal")
    assert page.locator(".goal").all_inner_texts() == ["classic", "guarini"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320


@pytest.mark.parametrize("width", [320, 700, 1200])
def test_text_stays_text_and_the_page_fits(visit, classic, width):
    page = visit(classic[0], width)
    assert page.inner_text("h1") == "<b>run"
    assert page.get_by_text(MARKUP, exact=True).count() == 1
    assert "<i>in.parquet" in page.inner_text(".facts")
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("figure svg:visible").count() == page.locator("figure").count() == 6


def test_an_animated_picture_shows_the_board_after_each_move(visit, tmp_path):
    board, goal, file = "1*1#/*#*#/0*0#", "0*0#/*#*#/1*1#", tmp_path / "solution.svg"
    solution = solver.solve(board, goal)
    file.write_text(picture(solution, Puzzle.from_goal(goal)))
    page = visit(file)
    for made in range(solution.length + 1):
        pieces = page.evaluate(
            """time => {
                for (const each of document.getAnimations()) each.pause(), each.currentTime = time;
                const board = document.querySelector("svg > g").getCTM().inverse();
                return [...document.querySelectorAll("path[stroke-width='2.5']")]
                    .filter(path => path.checkVisibility({ opacityProperty: true }))
                    .map(path => [board.multiply(path.getCTM()), path.getAttribute("fill")])
                    .filter(([at]) => at.a > 0.9)
                    .map(([at, fill]) => [at.f / 100, at.e / 100, fill == "#fff" ? "0" : "1"]);
            }""",
            1300 + 1000 * made,
        )
        rows = solver.play(board, solution.moves[:made], goal).split("/")
        assert sorted((round(y, 2), round(x, 2), symbol) for y, x, symbol in pieces) == [
            (y, x, symbol)
            for y, row in enumerate(rows)
            for x, symbol in enumerate(row)
            if symbol in "01"
        ]
