"""The slider and the checkbox that choose a frame."""

import asyncio
import threading
from typing import Any

import viser

_ECHO_SECONDS = 0.3


class Playback:
    """Playing loops in real time; or, if `live`, it stays on the newest frame.

    The slider only mirrors `_position`. It is written in the server's event loop alone, which also hears the user, so
    that a scrub is never overwritten before it is read.
    """

    def __init__(self, server: viser.ViserServer, *, live: bool) -> None:
        self._loop = server.get_event_loop()
        self._live = live
        self._lock = threading.Lock()
        self._position = 0.0
        self._count = 1
        self._closed = False
        self._echo: asyncio.TimerHandle | None = None
        gui = server.gui
        # mypy takes the `value` of viser's handles to be read-only.
        self._slider: Any = gui.add_slider("Frame", min=0, max=1, step=1, initial_value=0, disabled=True, marks=())
        self._playing: Any = gui.add_checkbox("Follow" if live else "Play", initial_value=live)
        self._slider.on_update(self._on_scrub)

    @property
    def is_playing(self) -> bool:
        return bool(self._playing.value)

    def restart(self, *, play: bool) -> None:
        with self._lock:
            self._position = 0.0
            self._playing.value = play

    def advance(self, frames: float, count: int) -> int:
        """Returns which of `count` frames is to be shown, once the time for `frames` of them has passed."""
        with self._lock:
            self._count = count
            if not self.is_playing:
                self._position = min(self._position, count - 1)
            elif self._live:
                self._position = count - 1
            else:
                self._position = (self._position + frames) % count
            return int(self._position)

    def publish(self) -> None:
        self._loop.call_soon_threadsafe(self._update_slider)

    def close(self) -> None:
        """Drops the updates that are still to come."""
        with self._lock:
            self._closed = True

    def _update_slider(self, *, again: bool = False) -> None:
        with self._lock:
            if self._closed:
                return
            if again:  # viser sends no unchanged value; of two that are queued together, it sends only the second
                self._slider.value += 1
            self._slider.max = max(self._count - 1, 1)
            self._slider.disabled = self._count == 1
            self._slider.value = int(self._position)

    async def _on_scrub(self, event: viser.GuiEvent[Any]) -> None:
        if event.client_id is None:
            return
        with self._lock:
            self._playing.value = False
            self._position = float(min(max(self._slider.value, 0), self._count - 1))
        if self._echo:
            self._echo.cancel()
        # A value that was on its way to the browser has overwritten the scrub there, and viser sends no echo.
        self._echo = self._loop.call_later(_ECHO_SECONDS, lambda: self._update_slider(again=True))
