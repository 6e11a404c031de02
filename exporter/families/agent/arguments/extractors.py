"""Patterns that find candidate values in text. The browser library has the same, so they avoid `\\w` and `\\s`."""

import re
from collections.abc import Iterator
from datetime import date

Slice = tuple[int, int]
SPACE = " \t\r\n"
# Scripts without spaces, from U+2000 up, are left out: a word may begin anywhere in them.
_LETTER = "0-9A-Za-z_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff"
_OPENS, _CLOSES = f"(?<![{_LETTER}])", f"(?![{_LETTER}])"
_DIGITS = "(?:[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
_UNSIGNED = rf"(?:{_DIGITS}(?:\.[0-9]+)?|{_OPENS}(?<!\.)\.[0-9]+)"
_OPERAND = rf"(?:-?\( *)*-?{_UNSIGNED}(?: *\))*"
_CAPITALISED = f"[A-Z\u00c0-\u00d6\u00d8-\u00de][a-z\u00df-\u00f6\u00f8-\u00ff]+{_CLOSES}"
_LABEL = "[A-Za-z0-9-]+"
_HOST = rf"{_LABEL}(?:\.{_LABEL})+"
_MAILBOX = "[A-Za-z0-9._%+-]"
_DATE, _CLOCK = "(?<![0-9])[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}", "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_TIME = rf"{_CLOCK}:[0-5][0-9](?:\.[0-9]+)?(?:Z|[+-]{_CLOCK})"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_IPV4 = rf"(?<![0-9A-Za-z.])(?:{_OCTET}\.){{3}}{_OCTET}(?!\.?[0-9A-Za-z])"
_HEX, _ALNUM = "[0-9A-Fa-f]", "[A-Za-z0-9]"
_GROUPS = f"{_HEX}{{1,4}}(?::{_HEX}{{1,4}})"
_IPV6 = (
    f"(?<![0-9A-Za-z:])(?:{_GROUPS}{{7}}|(?!(?::*{_HEX}+(?!{_HEX})){{8}})(?:{_GROUPS}*::(?:{_GROUPS}*)?|::{_GROUPS}*))"
    r"(?![0-9A-Za-z:]|\.[0-9])"
)
_UUID_VERSIONS = {
    f"uuid{n}": f"{_HEX}{{8}}-{_HEX}{{4}}-{n}{_HEX}{{3}}-[89ABab]{_HEX}{{3}}-{_HEX}{{12}}"
    for n in (1, 3, 4, 5, 6, 7, 8)
}
_UUID = f"{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}"
_FURTHER = {
    **_UUID_VERSIONS,
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "ip": f"{_IPV4}|{_IPV6}",
    "hostname": rf"(?<![A-Za-z0-9@.-])(?:{_ALNUM}+(?:-+{_ALNUM}+)*\.)+[A-Za-z]{{2,}}(?![A-Za-z0-9@-]|\.{_ALNUM})",
    "duration": (
        f"{_OPENS}P(?:[0-9]+W|(?=T?[0-9])(?:[0-9]+Y)?(?:[0-9]+M)?(?:[0-9]+D)?"
        f"(?:T(?=[0-9])(?:[0-9]+H)?(?:[0-9]+M)?(?:[0-9]+S)?)?)(?<=[WYMDHS]){_CLOSES}"
    ),
}

_PATTERNS = {
    name: re.compile(pattern)
    for name, pattern in {
        "arithmetic": rf"{_OPENS}(?<![0-9][.,]){_OPERAND}(?: *(?:\*\*|[-+*/^]) *{_OPERAND})+",
        "number": f"(?:{_OPENS}-)?{_UNSIGNED}",
        "quoted": f'"[^"]+"|“[^”]+”|{_OPENS}[\'‘][^\n]+?[\'’]{_CLOSES}',
        "path": f"[{_LETTER}~./-]+",
        "url": (
            rf"(?<![A-Za-z0-9@./-])(?!{_MAILBOX}*@|[0-9]+\.[0-9]+(?!\.?[A-Za-z0-9]))"
            rf"(?:https?://{_LABEL}(?:\.{_LABEL})*|{_HOST})(?::[0-9]+)?(?:[/?#][{_LETTER}./~%+=&?#:@-]*)?"
        ),
        "capitalised": f"{_OPENS}{_CAPITALISED}(?: {_CAPITALISED})*",
        "email": f"(?<!{_MAILBOX}){_MAILBOX}+@{_HOST}",
        "date": f"{_DATE}(?![0-9])",
        "time": _TIME,
        "date-time": f"{_DATE}T{_TIME}",
        "uuid": _UUID,
        "compound": f"{_UUID}|{_DATE}(?:T{_TIME})?|{_TIME}|{_IPV4}|{_IPV6}|[0-9]{{1,2}}(?::[0-9]{{2}})+",
        "word": f"[^{SPACE},;()\"“”'‘’]+",
        **_FURTHER,
    }.items()
}
# JSON Schema formats that nothing but their own pattern can satisfy.
STRICT_FORMATS = ("email", "date", "time", "date-time", "uuid")
FURTHER_FORMATS = tuple(_FURTHER)
"""The same, for a tool that is not `flat`."""
_LOOKS_LIKE_PATH = re.compile(r"./|\.[A-Za-z0-9]{1,5}$")
_WORD_BEFORE, _WORD_AFTER = re.compile(rf"[{_LETTER}]['’]?\Z"), re.compile(f"[{_LETTER}]")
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
        elif kind == "word":
            end = start + len(match[0].rstrip(".?:!"))
        elif kind == "arithmetic":
            start, end = _without_stray_brackets(text, start, end)
        if start < end and _is_genuine(kind, text[start:end]):
            yield start, end


def _is_genuine(kind: str, found: str) -> bool:
    if kind in ("date", "date-time"):
        try:
            date.fromisoformat(found[:10])
        except ValueError:
            return False
    return kind != "path" or bool(_LOOKS_LIKE_PATH.search(found))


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


def _folded(text: str) -> str:
    """Lower case with every offset kept. The two languages' own flags for ignoring case disagree."""
    return "".join(lower if len(lower := character.lower()) == 1 else character for character in text)


def find_word(word: str, text: str) -> Iterator[Slice]:
    """Where `word` stands whole, in any letter case. The m of "I'm" is no word."""
    word, text = _folded(word), _folded(text)
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if not _WORD_BEFORE.search(text[max(start - 2, 0) : start]) and not _WORD_AFTER.match(text[end : end + 1]):
            yield start, end
        start = text.find(word, start + 1)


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
