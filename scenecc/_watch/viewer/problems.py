"""Errors, warnings and notes on the page."""

from collections.abc import Sequence

import viser

from scenecc._diagnostics import Diagnostic
from scenecc._watch.viewer import markup

_MARGIN = 12  # pixels
_WIDTH = 440


class Problems:
    """Errors float over the 3D view, where no scrolling hides them. Warnings and a note head the controls."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._gui = gui
        self._warnings = gui.add_html("")
        self._note = gui.add_html("")
        self._errors = ""
        self._panel: viser.PanelHandle | None = None

    def show(self, diagnostics: Sequence[Diagnostic]) -> None:
        """In place of all earlier ones."""
        self._warnings.content = _blocks(diagnostics, "warning")
        errors = _blocks(diagnostics, "error")
        if errors == self._errors:
            return
        self._errors = errors
        if self._panel is not None:
            self._panel.remove()  # a new one opens, even if the user has minimized this
            self._panel = None
        if errors:
            self._panel = self._gui.add_panel()
            with self._panel.add_tab("Errors"):
                self._gui.add_html(markup.paragraph("The view is the last one that could be shown.") + errors)
            self._panel.float(x=_MARGIN, y=-_MARGIN, width=_WIDTH)  # at the bottom, since viser's notices cover the top

    def note(self, text: str) -> None:
        self._note.content = markup.paragraph(text)


def _blocks(diagnostics: Sequence[Diagnostic], severity: str) -> str:
    return "".join(markup.diagnostic_block(each) for each in diagnostics if each.severity == severity)
