"""How large an input may be. docs/reading.md states each limit."""

MAX_CATEGORIES = 1_000
