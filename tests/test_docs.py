"""The manual is true to the product: its code runs, its commands parse and its links work."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import speciate as sp
from speciate.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "reference.md"
COMMAND = typer.main.get_command(app)
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks_of(page, language):
    return [code for tag, code in BLOCK.findall(page.read_text("utf-8")) if tag == language]


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def spans_of(page):
    return re.findall(r"`([^`]+)`", re.sub(r"``.*?``", "", prose_of(page)))


def options_of(*commands):
    parameters = [each for command in commands for each in command.params]
    return {"--help"}.union(*(each.opts + each.secondary_opts for each in parameters))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks_of(page, "python")], ids=lambda page: page.name
)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}  # the blocks of a page share their names
    for block in blocks_of(page, "python"):
        exec(compile(block, str(page), "exec"), names)


@each_page
def test_command_lines_parse(page):
    for line in re.findall(r"(?m)(?:^|bin/)speciate ([^>&|\n]+)", "".join(blocks_of(page, "sh"))):
        name, *arguments = shlex.split(line, comments=True)
        COMMAND.commands[name].make_context(name, arguments)  # raises if it is misused


@each_page
def test_commands_and_options_in_the_text_exist(page):
    for span in spans_of(page):
        name = span.removeprefix("speciate ").split()[0]
        if name.startswith("--"):
            known = options_of(COMMAND, *COMMAND.commands.values())
        elif span.startswith("speciate ") or name in COMMAND.commands:
            known = options_of(COMMAND.commands[name])
        else:
            continue
        assert set(re.findall(r"--[a-z-]+", span)) <= known, span


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@each_page
def test_files_that_are_named_exist(page):
    folders = ROOT, ROOT / "src" / "speciate"
    pattern = r"(?<![\w./])\.?\w+/[\w/]*(?:\.py|\.toml|\.md|/)(?![\w.])"
    for path in re.findall(pattern, "\n".join(spans_of(page) + blocks_of(page, "sh"))):
        assert any((folder / path).exists() for folder in folders), path


def test_the_readme_lists_every_page():
    readme = prose_of(ROOT / "README.md")
    assert [page for page in PAGES[1:] if f"{page.relative_to(ROOT)})" not in readme] == []


def test_the_reference_has_every_public_name_and_command():
    spans = spans_of(REFERENCE)
    assert set(sp.__all__) - {span.split("(")[0] for span in spans} == set()
    assert set(COMMAND.commands) == {
        span.split()[1] for span in spans if re.match(r"speciate \w", span)
    }


def test_every_option_of_every_command_is_explained():
    explained = re.findall(r"--[a-z-]+", " ".join(" ".join(spans_of(page)) for page in PAGES))
    options = options_of(COMMAND, *COMMAND.commands.values())
    assert {option for option in options if option.startswith("--")} - set(explained) == set()
