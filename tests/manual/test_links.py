import re
from urllib.parse import urlsplit

import pytest

from manual_pages import PAGES, ROOT, anchors, text_of, tokens

OTHERS = ["CHANGELOG.md", *(str(path.relative_to(ROOT)) for path in ROOT.glob("models/*/*.md"))]


def links(page):
    """Within the repository: each one's file and anchor."""
    targets = filter(None, (t.attrGet("href") or t.attrGet("src") for t in tokens(page)))
    for link in map(urlsplit, targets):
        if not link.scheme:
            yield (
                ((ROOT / page).parent / link.path).resolve() if link.path else ROOT / page,
                link.fragment,
            )


@pytest.mark.parametrize("page", PAGES + OTHERS)
def test_every_link_and_anchor_leads_somewhere(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {ROOT / page for page in PAGES[1:]} <= {path for path, _ in links("README.md")}


def test_every_file_that_the_text_names_exists():
    named = {
        name
        for page in PAGES
        for name in re.findall(r"`([\w.-]+/[\w./-]+\.(?:py|po|yml|toml|json))`", text_of(page))
    }
    assert named
    folders = ROOT, ROOT / "streams" / "tamiz"
    assert [name for name in named if not any((f / name).exists() for f in folders)] == []


def test_the_page_on_monitoring_lists_the_alerts_that_there_are():
    listed, defined = map(text_of, ["docs/monitoring.md", "deploy/prometheus/alerts.yml"])
    assert re.findall(r"`(Tamiz\w+)`", listed) == re.findall(r"alert: (\w+)", defined)
