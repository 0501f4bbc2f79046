"""The course's colours: Okabe and Ito's colour-blind-safe set, on a white card in either theme."""

BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
RED = "#d55e00"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
YELLOW = "#f0e442"
GREY = "#8a929b"
SERIES = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY)

PAPER = "#ffffff"
INK = "#1f2933"
MUTED = "#56606b"
GRID = "#e1e5ea"

QUERY, KEY, VALUE, OUTPUT = RED, BLUE, GREEN, PURPLE  # the same in every lesson


def _channels(colour: str) -> list[int]:
    return [int(colour[start : start + 2], 16) for start in (1, 3, 5)]


def mix(first: str, second: str, share: float) -> str:
    """The colour that lies `share` of the way from one `#rrggbb` to another."""
    share = min(max(float(share), 0.0), 1.0)
    pairs = zip(_channels(first), _channels(second), strict=True)
    return "#" + "".join(f"{round(a + (b - a) * share):02x}" for a, b in pairs)


def tint(colour: str, strength: float = 0.2) -> str:
    """A paler colour, for a fill behind text: white at 0, the colour itself at 1."""
    return mix(PAPER, colour, strength)


def sequential(share: float) -> str:
    """Nearly white at 0 to dark blue at 1."""
    if share < 0.7:
        return mix("#f4f8fc", BLUE, share / 0.7)
    return mix(BLUE, "#08306b", (share - 0.7) / 0.3)


def diverging(share: float) -> str:
    """Red at -1, nearly white at 0, blue at 1."""
    return mix("#f7f7f7", BLUE if share > 0 else RED, abs(share))


def ink_on(colour: str) -> str:
    """Dark or white text, whichever has more contrast on this colour."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in _channels(colour))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.22 else PAPER


def series(index: int) -> str:
    """The colour of the index-th line or bar."""
    return SERIES[index % len(SERIES)]
