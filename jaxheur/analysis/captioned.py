"""A table that says how to read it, when printed, in a notebook and in exports."""

import html
import textwrap
from collections.abc import Callable

import pandas as pd

from jaxheur.analysis.text import Entry
from jaxheur.core.text import printable


def caption_of(table: pd.DataFrame) -> str:
    """It is among the `attrs`, which pandas passes on to slices and copies."""
    return printable(table.attrs.get("caption", ""))


class Captioned(pd.DataFrame):  # type: ignore[misc]
    """A DataFrame that is shown with all its columns, and with `attrs["caption"]`."""

    def __repr__(self) -> str:
        text = self._shown(str, str).to_string(max_rows=pd.get_option("display.max_rows"))
        caption = caption_of(self).replace("Bold:", "*:", 1)
        return f"{text}\n\n{textwrap.fill(caption, 100)}"

    def _repr_html_(self) -> str:
        shown = self._shown(html.escape, lambda entry: entry.styled("<b>%s</b>"))
        table = shown.to_html(escape=False, max_rows=pd.get_option("display.max_rows"))
        # The classes stop notebooks from reading dollar signs in names as formulas.
        page = f"{table}<p>{html.escape(caption_of(self))}</p>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'

    def _shown(self, escape: Callable[[str], str], style: Callable[[Entry], str]) -> pd.DataFrame:
        def name(text: object) -> str:
            return escape(printable(text))

        def cell(value: object) -> str:
            if isinstance(value, Entry):
                return style(value)
            return f"{value:.3f}" if isinstance(value, float) else name(value)

        return self.map(cell).rename(index=name, columns=name).rename_axis(index=None)
