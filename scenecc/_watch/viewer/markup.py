"""The page's HTML. Every function here takes plain text, and escapes it."""

import html
from collections.abc import Iterable, Sequence

import numpy as np

from scenecc._diagnostics import Diagnostic

Color = tuple[int, int, int]

_SEVERITY_COLORS = {"error": "#ff8787", "warning": "#ffd43b"}
_PLAIN: Color = (235, 125, 60)
_MOST_NUMBERS = 32
_FEWEST_BARS = 5
_MOST_BARS = 400


def paragraph(text: str) -> str:
    if not text:
        return ""
    return f'<p style="font-size:13px;margin:2px 12px 6px">{html.escape(text)}</p>'


def diagnostic_block(diagnostic: Diagnostic) -> str:
    style = "font-size:11px;margin:0 12px 8px;white-space:pre-wrap;overflow-wrap:anywhere"
    return f'<pre style="{style};color:{_SEVERITY_COLORS[diagnostic.severity]}">{html.escape(str(diagnostic))}</pre>'


def number(value: float) -> str:
    return f"{value + 0.0:.4g}"  # the sum turns -0 into 0


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first cell of a row is its name."""

    def row(tag: str, cells: Sequence[str]) -> str:
        name, *values = map(html.escape, cells)
        first = f'<th style="text-align:left;font-weight:normal;overflow-wrap:anywhere">{name}</th>'
        rest = "".join(
            f'<{tag} style="text-align:right;width:22%;padding-left:6px">{value}</{tag}>' for value in values
        )
        return f"<tr>{first}{rest}</tr>"

    style = "font-size:12px;margin:0 12px 6px;width:calc(100% - 24px);font-variant-numeric:tabular-nums"
    return f'<table style="{style}">{row("th", heading)}{"".join(row("td", cells) for cells in rows)}</table>'


def reading(name: str, values: np.ndarray, color: Color | None = None) -> str:
    """A few numbers are written out, and many are bars. `color` is that of the sensor in the 3D view."""
    flat = np.asarray(values, float).ravel()
    if len(flat) <= _MOST_NUMBERS:
        text = " ".join(f"{value + 0.0:.3g}" for value in flat)
    else:
        text = f"{len(flat):,} numbers, from {number(flat.min())} to {number(flat.max())}"
    swatch = f'<span aria-hidden="true" style="color:rgb{color}">&#9632; </span>' if color else ""
    numbers = f'<samp style="font-size:11px;opacity:0.8;word-spacing:4px">{text}</samp>'
    bars = _bars(flat, color or _PLAIN) if len(flat) >= _FEWEST_BARS else ""
    label = html.escape(name)
    style = "font-size:13px;margin:0 12px 6px;overflow-wrap:anywhere"
    return f'<div role="group" aria-label="{label}" style="{style}">{swatch}{label}<br>{numbers}{bars}</div>'


def _bars(values: np.ndarray, color: Color) -> str:
    """The axis spans at least 1, so that rounding errors stay small. Of too many, a bar shows the largest in a run."""
    runs = np.array_split(np.nan_to_num(values, posinf=0, neginf=0), min(len(values), _MOST_BARS))
    heights = np.array([run[np.abs(run).argmax()] for run in runs])
    heights /= max(np.abs(heights).max(), 1)
    path = "".join(f"M{column} 0v{-height:.3f}h0.85V0z" for column, height in enumerate(heights))
    span = 2 if (heights < 0).any() else 1
    style = "display:block;width:100%;height:28px;background:rgba(255,255,255,0.05)"
    opening = f'<svg viewBox="0 -1 {len(heights)} {span}" preserveAspectRatio="none" style="{style}">'
    return f'{opening}<path d="{path}" fill="rgb{color}"/></svg>'
