"""Builds the page. Any plain string is escaped, so only this module can make markup."""

from collections.abc import Iterable, Sequence
from html import escape

STYLE = """
:root { color-scheme: light; --ink: #1c2530; --soft: #566170; --rule: #d9dee5; --accent: #1f5f99; }
* { box-sizing: border-box; }
body { margin: 0 auto; padding: 2.5rem 1.5rem; max-width: 56rem; color: var(--ink); background: white;
  font: 1rem/1.5 system-ui, "Segoe UI", Helvetica, Arial, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1.8rem; line-height: 1.2; margin: 0; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; padding-bottom: .25rem; border-bottom: 2px solid var(--accent); }
p, ul { margin: .6rem 0; }
ul { padding-left: 1.2rem; }
li { margin: .25rem 0; }
header p, figcaption, small, .note { color: var(--soft); }
figcaption, .note { font-size: .85rem; }
.cards, .beside { display: flex; flex-wrap: wrap; gap: .75rem; margin: 1rem 0; }
.cards > div { flex: 1 1 7rem; padding: .6rem .75rem; border: 1px solid var(--rule); border-radius: 6px;
  display: flex; flex-direction: column; font-size: .85rem; }
.cards b { margin-top: auto; font-size: 1.6rem; line-height: 1.3; color: var(--accent); }
.beside { gap: 0 1.5rem; align-items: flex-start; }
.beside > * { flex: 1 1 18rem; min-width: 0; margin: 0; }
figure { margin: 1rem 0; }
img { display: block; max-width: 100%; margin: 0 auto .3rem; }
.table { overflow-x: auto; margin: 1rem 0; }
table { width: 100%; border-collapse: collapse; font-size: .9rem; line-height: 1.3;
  font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; padding: .3rem 0; }
th, td { padding: .35rem .5rem; border-bottom: 1px solid var(--rule); text-align: right; vertical-align: top; }
thead th { border-bottom: 1px solid var(--ink); vertical-align: bottom; font-weight: 600; }
tbody th { font-weight: normal; max-width: 16rem; min-width: 6rem; overflow-wrap: anywhere; }
th:first-child, .prose :is(th, td):last-child { text-align: left; }
.prose td:last-child { color: var(--soft); padding-left: 1.2rem; }
.prose thead th:last-child { padding-left: 1.2rem; }
td small { display: block; white-space: nowrap; }
@page { margin: 16mm; @bottom-right { content: counter(page) " / " counter(pages); font: 8pt sans-serif; } }
@media print {
  html { font-size: 9.5pt; }
  body { padding: 0 1px; max-width: none; }
  .table { overflow: visible; }
  p, li, figure, tr, .cards, .beside, .short { break-inside: avoid; }
  h2, h2 + p, caption { break-after: avoid; }
}
"""
#: The page runs nothing and fetches nothing.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
#: A table of more rows may break across printed pages.
MOST_UNBROKEN = 15


class Markup(str):
    """Text that is HTML already."""


def join(*pieces: object) -> Markup:
    """None is left out."""
    return Markup(
        "".join(each if isinstance(each, Markup) else escape(str(each)) for each in pieces if each is not None)
    )


def tag(name: str, /, *content: object, **attributes: str) -> Markup:
    opening = name + "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    return Markup(f"<{opening}>" if name == "img" else f"<{opening}>{join(*content)}</{name}>")


def section(title: str, *content: object) -> Markup:
    return Markup(tag("section", tag("h2", title), *content) + "\n")


def bullets(sentences: Iterable[str]) -> Markup:
    return tag("ul", *(tag("li", each) for each in sentences))


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def beside(*blocks: Markup | None) -> Markup:
    return tag("div", *blocks, class_="beside")


def table(
    head: Sequence[str], rows: Sequence[Sequence[object]], caption: str | None = None, prose: bool = False
) -> Markup:
    """The first cell names its row. With `prose`, the last is a sentence."""
    heads = tag("tr", *(tag("th", each, scope="col") for each in head))
    body = (tag("tr", tag("th", row[0], scope="row"), *(tag("td", each) for each in row[1:])) for row in rows)
    whole = tag("table", None if caption is None else tag("caption", caption), tag("thead", heads), tag("tbody", *body))
    return tag("div", whole, class_="table" + " prose" * prose + " short" * (len(rows) <= MOST_UNBROKEN))


def page(title: str, *content: Markup | None) -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{tag('title', title)}<style>{STYLE}</style></head>\n{tag('body', *content)}</html>\n"
    )
