"""Builds the site from tiny runs, and opens every page in headless Chromium."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import sync_playwright

from hacklens import store
from hacklens.studies.chapter import NOT_SHIPPED
from hacklens.studies.run.notebooks import bundled_notebooks
from hacklens.studies.site.colab import WHEEL, apply_repository
from tests.support import ROOT, copy_checkout, hacklens

REPOSITORY, ADDRESS = "https://github.com/example/book", "https://example.invalid/book"
PHONE, DESK = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
USERS_FILES = ["html/CNAME", "stage/notes", "sphinx/notes"]
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update"]
DEBRIS = re.compile(
    r"Warning:|Traceback|\d+%\||it/s\]|site-packages|Requirement already|np\.float"
    f"|{NOT_SHIPPED}"
)
PAGE_FACTS = """() => ({
    text: [...document.querySelectorAll('.cell_output')].map(out => out.innerText).join('\\n'),
    blank: [...document.querySelectorAll('.cell_output')]
        .filter(out => !out.innerText.trim() && !out.querySelector('img')).length,
    stderr: document.querySelectorAll('.stderr').length,
    badImages: [...document.querySelectorAll('article img')]
        .filter(image => !image.naturalWidth || !image.alt.trim()).length,
    links: [...document.querySelectorAll('a[href]')].map(link => link.href),
    rawLatex: [...document.querySelectorAll('math')].some(it => /\\\\[a-z]/.test(it.textContent)),
    tooWide: document.documentElement.scrollWidth > window.innerWidth + 1,
})"""
HIDDEN_COLUMNS = """() => [...document.querySelectorAll('.hl-table')]
    .filter(table => table.scrollWidth > table.clientWidth + 1)
    .map(table => table.innerText.slice(0, 40))"""
# Texts whose contrast with what lies behind them is under 4.5 to 1, by the WCAG formula.
FAINT_TEXT = """() => {
    const pixel = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const luminance = layers => {
        for (pixel.fillStyle of ['white', ...layers]) pixel.fillRect(0, 0, 1, 1);
        const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data]
            .map(part => part <= 10 ? part / 3294.6 : ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const known = new Map([[null, []]]);
    const behind = at => {
        if (!known.has(at)) {
            const colour = getComputedStyle(at).backgroundColor, below = behind(at.parentElement);
            known.set(at, colour == 'rgba(0, 0, 0, 0)' ? below : [...below, colour]);
        }
        return known.get(at);
    };
    const texts = new Map();
    for (const at of document.querySelectorAll('article *')) {
        if ([...at.childNodes].some(node => node.nodeType == 3 && node.data.trim())
            && at.checkVisibility({opacityProperty: true, visibilityProperty: true}))
            texts.set([...behind(at), getComputedStyle(at).color].join(';'), at);
    }
    return [...texts].filter(([key]) => {
        const ratio = luminance(key.split(';')) / luminance(key.split(';').slice(0, -1));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map(([, at]) => `${at.tagName}.${at.className} ${at.textContent.slice(0, 30)}`);
}"""
DARK = "document.documentElement.dataset.theme = 'dark'"


@pytest.fixture(scope="module")
def site(run_notebook, session_folder):
    for name in bundled_notebooks():
        run_notebook(name)
    for name in USERS_FILES:
        store.write_text(session_folder / "site" / name, "mine")
    checkout = copy_checkout(session_folder / "checkout")
    apply_repository(checkout, REPOSITORY, ADDRESS)
    # The runs are those of the tracked notebooks, whose setup cells no page shows.
    (checkout / "notebooks").rename(session_folder / "published")
    shutil.copytree(ROOT / "notebooks", checkout / "notebooks")
    folders = ["--runs", session_folder / "runs", "--out", session_folder / "site"]
    result = hacklens("book", "build", "--profile", "tiny", *folders, cwd=checkout)
    assert result.returncode == 0, result.stderr
    return session_folder / "site" / "html"


@pytest.fixture
def page():
    names = ["chromium", "chromium-browser", "google-chrome"]
    if not (browser := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=browser, args=BROWSER_FLAGS)
        yield chromium.new_page(viewport=PHONE, offline=True)


def faults(page, path):
    """What is wrong with one page: on a phone, at a desk, and in the dark."""
    found = []
    listeners = {
        "pageerror": lambda error: found.append(f"script error: {error}"),
        "requestfailed": lambda request: found.append(f"failed to load: {request.url}"),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    page.goto(path.as_uri())
    facts = page.evaluate(PAGE_FACTS)
    page.add_style_tag(content="* {transition: none !important}")
    page.set_viewport_size(DESK)
    found += [f"hidden columns: {table}" for table in page.evaluate(HIDDEN_COLUMNS)]
    found += [f"faint: {text}" for text in page.evaluate(FAINT_TEXT)]
    page.evaluate(DARK)
    found += [f"faint in the dark: {text}" for text in page.evaluate(FAINT_TEXT)]
    page.set_viewport_size(PHONE)
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    found += [name for name in ("blank", "stderr", "badImages", "tooWide") if facts[name]]
    found += ["raw LaTeX"] * facts["rawLatex"]
    found += [f"debris: {debris}" for debris in DEBRIS.findall(facts["text"])]
    for link in map(urlsplit, set(facts["links"])):
        if link.scheme == "file" and not Path(unquote(link.path)).exists():
            found.append(f"broken link: {link.path}")
    return found


# One test, so that only one pytest-xdist worker builds the site.
def test_the_site_works_in_a_browser(site, page, session_folder):
    paths = sorted([*site.glob("book/**/*.html"), *site.glob("notebooks/*.html")])
    assert {path.stem for path in paths} >= {"intro", "results", *bundled_notebooks()}
    assert {path.name: found for path in paths if (found := faults(page, path))} == {}
    local_paths = re.compile("|".join(re.escape(f"{path}/") for path in (ROOT, session_folder)))
    assert [path.name for path in paths if local_paths.search(path.read_text())] == []

    page.goto((site / "notebooks/train_gridworld.html").as_uri())
    explorer = page.locator(".hl-explorer").first
    explorer.locator("input").press("ArrowRight")
    assert explorer.locator(".hl-view").nth(1).is_visible()
    assert not explorer.locator(".hl-view").nth(0).is_visible()

    image = page.locator(".hl-explorer .hl-image:visible").first
    image.click()
    assert page.locator(".hl-zoom img").bounding_box()["width"] > image.bounding_box()["width"]
    page.keyboard.press("Escape")
    page.locator(".hl-zoom").wait_for(state="hidden", timeout=5000)

    page.locator(".secondary-toggle:visible").click()
    entry = page.locator("#pst-secondary-sidebar-modal a").nth(1)
    entry.click()
    entry.wait_for(state="hidden", timeout=5000)
    page.locator(".primary-toggle:visible").click()
    assert page.locator("a.reference:visible", has_text="The leaderboard").count() == 1

    page.goto((site / "notebooks/admission_gate.html").as_uri())
    table = page.locator(".hl-table:has(button)").first
    before = table.locator("tbody tr").all_inner_texts()
    table.locator("button").first.click()
    after = table.locator("tbody tr").all_inner_texts()
    assert after != before
    assert sorted(after) == sorted(before)

    page.emulate_media(color_scheme="dark")
    page.reload()
    assert page.locator("html").get_attribute("data-theme") == "dark"

    page.set_viewport_size(DESK)
    page.locator(".dropdown-launch-buttons > button").click()
    launch = page.locator(".dropdown-launch-buttons a:visible").get_attribute("href")
    colab = "https://colab.research.google.com/github/example/book/blob/main/"
    assert launch == f"{colab}notebooks/admission_gate.ipynb"
    assert page.locator(f"a[href='{REPOSITORY}']:visible").count() == 1
    setup = (session_folder / "published/admission_gate.ipynb").read_text()
    assert (site / re.search(rf'SOURCE = ."{ADDRESS}/(.*?)."', setup)[1]).is_file()
    page.goto((site / "book/guides/running.html").as_uri())
    assert page.locator(".dropdown-launch-buttons").count() == 0
    assert page.locator(f"a[href='../../{WHEEL}']").is_visible()
    assert [(site.parent / name).read_text() for name in USERS_FILES] == ["mine"] * 3


def test_a_build_never_replaces_another_site(tmp_path):
    store.write_text(tmp_path / "html/index.html", "mine")
    result = hacklens("book", "build", "--out", tmp_path, cwd=ROOT)
    assert "index.html: would be overwritten" in result.stderr
    assert (tmp_path / "html/index.html").read_text() == "mine"


def test_the_page_check_finds_planted_faults(page, tmp_path):
    (path := tmp_path / "page.html").write_text(
        '<article><div class="cell_output"></div><div class="cell_output">UserWarning: x</div>'
        '<a href="gone.html">x</a><img src="gone.png"><script>missing()</script>'
        '<div class="hl-table" style="width:1em;color:#888">unbreakable</div>'
        "<math><mi>\\unknown</mi></math></article>"
    )
    kinds = {fault.partition(":")[0] for fault in faults(page, path)}
    assert kinds == {
        "script error",
        "failed to load",
        "blank",
        "faint",
        "faint in the dark",
        "hidden columns",
        "badImages",
        "debris",
        "broken link",
        "raw LaTeX",
    }
