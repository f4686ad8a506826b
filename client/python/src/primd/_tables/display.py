"""A table's schema and first rows, as text and as HTML. Whatever they hold stays text."""

import html
from typing import Any, NamedTuple

import numpy as np

MOST_ROWS = 5
MOST_COLUMNS = 30
_MOST_CHARACTERS = 40


class Head(NamedTuple):
    title: str
    columns: list[list[str]]  # Each has its name, its type, and then its cells.

    def text(self) -> str:
        widths = [max(map(len, column)) for column in self.columns]
        rows = zip(*self.columns, strict=True)
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join((self.title, *lines))

    def html(self) -> str:
        def line(row: tuple[str, ...], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>"

        names, types, *rows = zip(*self.columns, strict=True)
        return (
            # Else a notebook would typeset what lies between two dollar signs.
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{self.title}</caption>'
            f"<thead>{line(names, 'th')}{line(types, 'td')}</thead>"
            f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table>"
        )


def cell(value: Any, *, zoned: bool = False) -> str:
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    if value is None or value is np.ma.masked or (is_time and np.isnat(value)):
        return "null"
    text = f"{value}Z" if zoned else str(value)
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[:_MOST_CHARACTERS])
    return shown + ("…" if len(text) > _MOST_CHARACTERS else "")
