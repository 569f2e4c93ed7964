"""The manual's pages, and the examples and links in them."""

import re
import shlex
from functools import cache
from itertools import groupby, takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]

_BEFORE_THE_PROGRAM = re.compile(r"^(sudo (-iu \w+ )?|\w+=\S+ )+")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


@cache
def tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(text_of(page))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def examples(language, pages=PAGES):
    fences = ((page, token) for page in pages for token in tokens(page) if token.type == "fence")
    return [(page, token.content) for page, token in fences if token.info == language]


def shell_commands(pages=PAGES):
    """The words of each command in an example, without sudo, variables and redirections."""
    lines = ((page, line) for page, text in examples("sh", pages) for line in text.splitlines())
    return [(page, words) for page, line in lines for words in commands_in(line)]


def mentioned_commands():
    """Those in running text, which may leave out their arguments."""
    spans = ((p, t.content) for p in PAGES for t in tokens(p) if t.type == "code_inline")
    wanted = ((p, text) for p, text in spans if re.match(r"(tamiz|make|docker|pip) ", text))
    return [(page, words) for page, text in wanted for words in commands_in(text)]


def commands_in(line):
    words = shlex.split(_BEFORE_THE_PROGRAM.sub("", line), comments=True)
    parts = groupby(words, lambda word: word in ("&&", "|"))
    return [list(takewhile(">".__ne__, part)) for is_between, part in parts if not is_between]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}
