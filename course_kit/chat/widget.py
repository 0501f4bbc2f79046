"""A chat window in a notebook."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from threading import Event, RLock, Thread
from typing import Any

import ipywidgets as widgets

from course_kit.chat.conversation import Conversation
from course_kit.chat.model import ChatModel
from course_kit.chat.transcript import STYLE, Entry, transcript_html
from course_kit.drawing import WIDTH, Canvas, Picture, fingerprint, palette
from course_kit.drawing.picture import MARGIN, Bundle, building
from course_kit.drawing.still import live_view, show_widget, still_of
from course_kit.drawing.text import escape, shorten
from course_lib.errors import CourseError

_PLACEHOLDER = "Type a message and press Enter"
_REDRAW_SECONDS = 0.05  # Jupyter drops messages that come much faster


def chat_widget(
    models: ChatModel | Mapping[str, ChatModel],
    examples: Sequence[str] = (),
    *,
    title: str = "Talk to the model",
    things_to_try: Sequence[str] = (),
    **settings: Any,
) -> "ChatWidget":
    """Talk to one model, or to several by name. Each example becomes a button that sends it.

    The `settings` are those of `Conversation`, such as `max_tokens` and `temperature`.
    """
    named = {models.name: models} if isinstance(models, ChatModel) else models
    if not (
        isinstance(named, Mapping)
        and named
        and all(isinstance(m, ChatModel) for m in named.values())
    ):
        raise CourseError(
            "chat_widget needs what own_chat_model or load_chat_model returns, or a dict of them."
        )
    if isinstance(examples, str):
        examples = [examples]
    return ChatWidget(title, things_to_try, named, examples, settings)


class ChatWidget(widgets.VBox):
    """A reply is written in a thread, since the kernel must stay free to hear the Stop button."""

    def __init__(
        self,
        title: str,
        things_to_try: Sequence[str],
        models: Mapping[str, ChatModel],
        examples: Sequence[str],
        settings: Mapping[str, Any],
    ) -> None:
        self.title, self.things_to_try = title, list(things_to_try)
        self.models, self.examples, self.settings = dict(models), list(examples), settings
        self.entries: list[Entry] = []
        self._stopped, self._typed, self._changing = Event(), Event(), RLock()
        self._replying: Thread | None = None

        tries = "".join(f"<li>{escape(thing)}</li>" for thing in things_to_try)
        header = widgets.HTML(
            f'<style>{STYLE}</style><div style="line-height:1.45"><b style="font-size:15px">'
            f'{escape(title)}</b><ol style="margin:4px 0;padding-left:22px">{tries}</ol></div>'
        )
        self.chosen = widgets.Dropdown(options=list(models), description="model")
        self.chosen.observe(lambda _: self._begin(), names="value")
        self.view = widgets.HTML().add_class("course-picture")
        self.box = widgets.Text(placeholder=_PLACEHOLDER, continuous_update=False)
        self.box.layout.flex = "1"
        self.box.add_class("course-field").observe(lambda _: self._typed.set(), names="value")
        self.box.on_msg(self._on_enter)
        actions = {"Send": self._send_typed, "Stop": self.stop, "Clear": self.clear}
        buttons = [_button(label, action) for label, action in actions.items()]
        shortcuts = [_button(text, partial(self.say, text)) for text in examples]
        super().__init__(
            [
                header,
                *([self.chosen] if len(models) > 1 else []),
                self.view,
                widgets.HBox([self.box, *buttons]),
                widgets.Box(shortcuts, layout={"flex_flow": "row wrap"}),
            ],
            layout={
                "max_width": f"{WIDTH + 2 * MARGIN + 18}px",
                "padding": "8px",
                "border": f"1px solid {palette.GREY}",
            },
        )
        self.add_class("course-explorer")
        self._begin()

    def say(self, text: str) -> Thread:
        """Send a message, which stops any reply in progress. Returns the thread that replies."""
        with self._changing:
            self.stop()
            self._stopped = Event()
            reply = Entry("reply", "…", self.chosen.value)
            self._show(Entry("user", text, "you"), reply)
            arguments = (self._replying, self.conversation, text, reply, self._stopped)
            self._replying = Thread(target=self._reply, args=arguments, daemon=True)
            self._replying.start()
            return self._replying

    def stop(self) -> None:
        self._stopped.set()

    def clear(self) -> None:
        self.entries = []
        self._begin()

    def _begin(self) -> None:
        """Start a new conversation with the chosen model, below what is already there."""
        with self._changing:
            self.stop()
            self.conversation = Conversation(self.models[self.chosen.value], **self.settings)
            if self.entries and self.entries[-1].kind == "about":
                self.entries.pop()
            self._show(Entry("about", self._introduction()))

    def _introduction(self) -> str:
        name = self.chosen.value
        return " ".join([f"New conversation ({name}).", *self.models[name].notes])

    def _on_enter(self, _box: object, content: Mapping[str, str], _buffers: object) -> None:
        def send_when_typed() -> None:
            self._typed.wait(0.3)  # the browser reports Enter first, and then any new text
            self._send_typed()

        if content.get("event") == "submit":
            self._typed.clear()
            Thread(target=send_when_typed, daemon=True).start()

    def _send_typed(self) -> None:
        text, self.box.value = self.box.value.strip(), ""
        if text:
            self.say(text)

    def _reply(
        self, last: Thread | None, conversation: Conversation, text: str, reply: Entry, stop: Event
    ) -> None:
        if last is not None:
            last.join()
        written, drawn_at = "", 0.0
        try:
            for piece in conversation.say(text, stop):
                reply.text = written = written + piece
                if time.monotonic() - drawn_at > _REDRAW_SECONDS:
                    self._show()
                    drawn_at = time.monotonic()
            reply.notes = conversation.notes or ([] if written else ["The reply is empty."])
        except CourseError as error:
            reply.notes = [str(error)]
        except Exception as error:  # the model may be a student's own
            reply.notes = [f"The model stopped with {type(error).__name__}: {error}"]
        reply.text = written
        self._show()

    def _show(self, *entries: Entry) -> None:
        with self._changing:
            self.entries += entries
            self.view.value = transcript_html(self.entries)

    def __repr__(self) -> str:
        return f"<ChatWidget: {self.title}>"

    def still(self) -> Picture:
        """The widget before its first message, for readers who have no kernel."""
        canvas = Canvas(WIDTH)
        y = canvas.paragraph(16, 0, self._introduction(), WIDTH - 24)
        canvas.rect(0, 0, 4, y, palette.SKY)
        y += 16
        canvas.rect(0, y, WIDTH - 180, 26, stroke=palette.GREY, radius=2)
        canvas.text(8, y + 13, _PLACEHOLDER, colour=palette.MUTED)
        x = WIDTH - 174.0
        for text in ("Send", "Stop", "Clear", *self.examples):
            label = shorten(text, WIDTH - 24)
            width = max(54, canvas.text_width(label) + 20)
            if x + width > WIDTH:
                x, y = 0, y + 32
            canvas.rect(x, y, width, 26, palette.GRID, radius=2)
            canvas.text(x + width / 2, y + 13, label, anchor="middle")
            x += width + 5
        canvas.height = y + 26
        picture = canvas.picture(alt=f"A chat window. {self._introduction()}")
        controls = [self.chosen] if len(self.models) > 1 else []
        return still_of(self.title, self.things_to_try, controls, picture)

    def _ipython_display_(self) -> None:
        show_widget(self, self.still().html)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        data, metadata = self.still().stand_in() if building() else ({}, {})
        data |= live_view(self) | {"text/plain": repr(self)}
        counts = (len(self.models), len(self.examples))
        return data, metadata | {fingerprint.KEY: fingerprint.fingerprint(counts)}


def _button(label: str, action: Callable[[], object]) -> widgets.Button:
    button = widgets.Button(description=label, layout={"width": "auto", "max_width": "99%"})
    button.on_click(lambda _: action())
    return button
