"""Patterns that find candidate values in text. The browser library has the same, so they avoid `\\w` and `\\s`."""

import re
from collections.abc import Iterator

Slice = tuple[int, int]
SPACE = " \t\r\n"
# Scripts without spaces, from U+2000 up, are left out: a word may begin anywhere in them.
_LETTER = "0-9A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff"
_OPENS, _CLOSES = f"(?<![{_LETTER}])", f"(?![{_LETTER}])"
_OPERAND = r"(?:\( *)*-?[0-9]+(?:\.[0-9]+)?(?: *\))*"
_CAPITALISED = f"[A-Z\u00c0-\u00d6\u00d8-\u00de][a-z\u00df-\u00f6\u00f8-\u00ff]+{_CLOSES}"
_PATH_PART = "[A-Za-z0-9_./-]"
_HOST = r"[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+"
_DATE, _TIME = "[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?(?:Z|[+-][0-9]{2}:[0-9]{2})"

_PATTERNS = {
    name: re.compile(pattern)
    for name, pattern in {
        "arithmetic": f"{_OPENS}{_OPERAND}(?: *[-+*/] *{_OPERAND})+",
        "number": rf"(?:{_OPENS}-)?(?:[0-9]{{1,3}}(?:,[0-9]{{3}})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?",
        "quoted": f"\"[^\"]+\"|“[^”]+”|{_OPENS}['‘].+?['’]{_CLOSES}",
        "path": f"{_PATH_PART}+",
        "url": rf"(?<![A-Za-z0-9@.-])(?:https?://)?{_HOST}(?::[0-9]+)?(?:/[A-Za-z0-9_./~%+=&?#:@-]*)?(?![A-Za-z0-9@])",
        "capitalised": f"{_OPENS}{_CAPITALISED}(?: {_CAPITALISED})*",
        "email": f"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]+@{_HOST}",
        "date": _DATE,
        "time": _TIME,
        "date-time": f"{_DATE}T{_TIME}",
        "uuid": "[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    }.items()
}
# JSON Schema formats that nothing but their own pattern can satisfy.
STRICT_FORMATS = ("email", "date", "time", "date-time", "uuid")
_LOOKS_LIKE_PATH = re.compile(r"./|\.[A-Za-z0-9]{1,5}$")
_FIRST_WORD = re.compile(f"[{SPACE}]*[^{SPACE}]*")
_PREPOSITION = [re.compile(f" {word} ", re.I | re.A) for word in "for about to in on of with from".split()]  # noqa: SIM905
_PUNCTUATION = SPACE + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
_CLOSING_WORDS = (" online", " please", " right now")


def find(kind: str, text: str) -> Iterator[Slice]:
    """Every match of one kind, in order."""
    first_word = _FIRST_WORD.match(text) if kind == "capitalised" else None
    for match in _PATTERNS[kind].finditer(text, first_word.end() if first_word else 0):
        start, end = match.span()
        if kind == "quoted":
            start, end = start + 1, end - 1
        elif kind in ("path", "url"):
            end = start + len(match[0].rstrip(".?:"))
        elif kind == "arithmetic":
            start, end = _without_stray_brackets(text, start, end)
        if start < end and (kind != "path" or _LOOKS_LIKE_PATH.search(text[start:end])):
            yield start, end


def _without_stray_brackets(text: str, start: int, end: int) -> Slice:
    """Brackets that belong to the sentence are dropped. What still does not balance is no expression."""
    surplus = text.count("(", start, end) - text.count(")", start, end)
    while surplus > 0 and text[start] in "( ":
        surplus -= text[start] == "("
        start += 1
    while surplus < 0 and text[end - 1] in ") ":
        surplus += text[end - 1] == ")"
        end -= 1
    depth = 0
    for character in text[start:end]:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    return (start, end) if depth == 0 else (start, start)


def find_word(word: str, text: str) -> Iterator[Slice]:
    """Where `word` stands whole, in any letter case."""
    return (match.span() for match in re.finditer(f"{_OPENS}{re.escape(word)}{_CLOSES}", text, re.I) if word)


def trimmed(text: str, start: int, end: int) -> Slice:
    start = end - len(text[start:end].lstrip(SPACE))
    return start, start + len(text[start:end].rstrip(SPACE))


def find_tail(text: str) -> Iterator[Slice]:
    """The longest text that follows a preposition, without the punctuation and the courtesies around it."""
    ends = [match.end() for pattern in _PREPOSITION if (match := pattern.search(text))]
    if not ends:
        return
    tail = text[min(ends) :].lstrip(_PUNCTUATION)
    start, tail = len(text) - len(tail), tail.rstrip(SPACE + ".?!")
    for closing in _CLOSING_WORDS:
        if tail[-len(closing) :].lower() == closing:
            tail = tail[: -len(closing)].rstrip(SPACE + ",")
    if tail:
        yield start, start + len(tail)
