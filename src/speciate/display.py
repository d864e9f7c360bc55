"""Showing users' text as text, and the tables that notebooks display."""

import html
from collections.abc import Iterable, Sequence
from itertools import islice

MOST_ROWS = 60
_MOST_CHARACTERS = 1000


def printable(text: str) -> str:
    """The text with control characters spelled out, line breaks included."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(text: str, most: int) -> str:
    """The `printable` text in at most so many characters. Names often differ only at the end."""
    text, tail = printable(text), most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def html_table(
    caption: str, titles: Sequence[str], rows: Iterable[Sequence[object]], right: int = 0
) -> str:
    """A table whose last `right` columns are set to the right. Every cell is escaped.

    It shows `MOST_ROWS` rows at most, and then says how many it left out.
    """

    def line(tag: str, cells: Sequence[object]) -> str:
        sides = ["left"] * (len(cells) - right) + ["right"] * right
        texts = (
            f'<{tag} style="text-align:{side}">{_escaped(cell)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(texts)}</tr>"

    rows = iter(rows)
    body = [line("td", row) for row in islice(rows, MOST_ROWS)]
    if more := sum(1 for _ in rows):
        body.append(f'<tr><td colspan="99" style="text-align:left">… and {more:,} more</td></tr>')
    # These classes stop a notebook from typesetting what stands between two dollar signs.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_escaped(caption)}</b></p><table>'
        f"<thead>{line('th', titles) if titles else ''}</thead>"
        f"<tbody>{''.join(body)}</tbody></table></div>"
    )


def _escaped(cell: object) -> str:
    return html.escape(shortened(str(cell), _MOST_CHARACTERS))
