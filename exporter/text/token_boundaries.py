"""Places where a text can be cut without a change to any token.

A place is a seam if, whatever else the text holds, the part before it gives the whole text's first tokens, and the
rest depends only on the one character before it. That is shown step by step from the tokenizer's definition. What
cannot be shown is no seam.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any

from tokenizers import Regex, Tokenizer, normalizers

from tabship.core.tokenizer_patterns import Step, pieces_of, steps_of

_SEARCHED_CHARACTERS = 512
# A place lies after the first of two characters, which a few spaces may part.
_PLACE = re.compile(r"(?=(\S)([ \t\r\n]{0,8})(\S)(.))", re.DOTALL)
_BYTE_LEVEL_WORD = {"Regex": r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"}
_ANCHORS = ("^", "$", r"\A", r"\z", r"\Z", r"\b", r"\B")
_BY_CHARACTER = (
    *("BertPreTokenizer", "ByteLevel", "CharDelimiterSplit", "Digits", "Metaspace", "Punctuation", "Whitespace"),
    "WhitespaceSplit",
)


def _stands_alone(character: str) -> bool:
    """It neither composes nor forms a grapheme with the character before it."""
    first = unicodedata.normalize("NFKD", character)[0]
    category = unicodedata.category(first)
    is_final_jamo = "\u1160" <= first <= "\u11ff" or "\ud7b0" <= first <= "\ud7ff"
    return first.isascii() or (category[0] in "LNPSZ" and category != "Sk" and not is_final_jamo)


@cache
def _remover(pattern: str) -> Callable[[str], str]:
    remove: Callable[[str], str] = normalizers.Replace(Regex(pattern), "").normalize_str
    return remove


class _Pattern:
    """What an Oniguruma pattern could do, judged from the single characters that its pieces take."""

    def __init__(self, pattern: dict[str, str]) -> None:
        self._source = pattern.get("Regex") or "".join(rf"\x{{{ord(c):x}}}" for c in pattern.get("String", ""))
        self._branches: list[list[str]] = [[]]
        self._repeated: set[tuple[int, int]] = set()
        """By branch and place, the pieces that may take several characters."""
        self._reads_in_order, depth, last = True, 0, ""
        for kind, text in pieces_of(self._source):
            depth += (kind == "opening") - (text == ")")
            if text.startswith("(?<") or (last == ")" and kind == "quantifier" and text[0] != "?"):
                self._reads_in_order = False
            if text == "|" and not depth:
                self._branches.append([])
            elif kind in ("escape", "set", "character") or text in _ANCHORS:
                self._branches[-1].append(text)
            elif kind == "quantifier" and text[0] != "?":
                self._repeated.add((len(self._branches) - 1, len(self._branches[-1]) - 1))
            last = text

    def _takes(self, piece: str, character: str) -> bool:
        spellings = [piece, f"(?i:{piece})"] if "(?i" in self._source else [piece]
        return piece not in _ANCHORS and any(not _remover(spelling)(character) for spelling in spellings)

    def touches(self, characters: str) -> bool:
        return any(self._takes(piece, c) for branch in self._branches for piece in branch for c in characters)

    def passes_over(self, pair: str) -> bool:
        return not self.touches(pair) and not any(piece in _ANCHORS for branch in self._branches for piece in branch)

    def ends_between(self, left: str, right: str) -> bool:
        """`left` is always in a match, and no attempt that takes it can take or look at `right` too."""
        for number, branch in enumerate(self._branches):
            first = next((at for at, piece in enumerate(branch) if self._takes(piece, left)), None)
            if first is None:
                continue
            next_pieces = branch[first if (number, first) in self._repeated else first + 1 :]
            if any(self._takes(piece, right) for piece in next_pieces) or any(piece in _ANCHORS for piece in branch):
                return False
        return self._reads_in_order and not _remover(self._source)(left)


class _AddedTokens:
    def __init__(self, contents: Iterable[str]) -> None:
        known = set(filter(None, contents))
        self._firsts, self._lasts = {text[0] for text in known}, {text[-1] for text in known}
        self._openings = {text[:2] for text in known}
        self._pairs = {text[at : at + 2] for text in known for at in range(len(text) - 1)}

    def could_meet(self, left: str, after: str) -> bool:
        """Whether one could end at `left`, span the place, begin within `after`, or strip the spaces there."""
        begins = any({after[at], after[at : at + 2]} & self._openings for at in range(len(after)))
        strips = bool(self._firsts) and (left.isspace() or after[-1].isspace())
        return begins or strips or after[-1] in self._firsts or left in self._lasts or left + after[0] in self._pairs


def _steps(stage: Any, name: str) -> list[tuple[Step, Any]]:
    """Each step's definition, and the library's object for it."""
    found = list(steps_of(json.loads(stage.__getstate__()))) if stage is not None else []
    blank = {"model": {"type": "BPE", "vocab": {}, "merges": []}}
    return [(step, getattr(Tokenizer.from_str(json.dumps(blank | {name: step})), name)) for step in found]


class Seams:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self._normalizers = _steps(tokenizer.normalizer, "normalizer")
        self._pre_tokenizers = _steps(tokenizer.pre_tokenizer, "pre_tokenizer")
        added = tokenizer.get_added_tokens_decoder().values()
        self._raw = _AddedTokens(token.content for token in added if not token.normalized)
        self._normalized = _AddedTokens(self._normalize(token.content) for token in added if token.normalized)
        self._parts = cache(self._stay_apart)

    def after(self, text: str, start: int) -> int | None:
        """The first seam past `start`, if one is near."""
        tried = set()
        for place in _PLACE.finditer(text, start, start + _SEARCHED_CHARACTERS):
            left, gap, right, following = groups = place.groups()
            if groups not in tried and all(map(_stands_alone, left + right + following)):
                if self._is_seam(left, gap, right):
                    return place.start() + 1
                tried.add(groups)
        return None

    def _normalize(self, text: str) -> str:
        for _, step in self._normalizers:
            text = step.normalize_str(text)
        return text

    def _is_seam(self, left: str, gap: str, right: str) -> bool:
        if self._raw.could_meet(left, gap + right):
            return False
        left_form, right_form = self._as_barrier(left), self._as_barrier(right)
        before, whole = self._normalize(left), self._normalize(left + gap + right)
        after = whole[len(before) :]
        if not (left_form and right_form and whole.startswith(before)):
            return False
        if not (before.endswith(left_form) and after.endswith(right_form)):
            return False
        return not self._normalized.could_meet(before[-1], after) and self._parts(before[-1], after[0])

    def _as_barrier(self, form: str) -> str:
        """A character's normalized form, or nothing if a normalizer could reach through it."""
        for config, step in self._normalizers:
            if config["type"] == "Replace" and _pattern(**config["pattern"]).touches(form):
                return ""
            if config["type"] == "Strip" and form != form.strip():
                return ""
            if config["type"] not in ("Prepend", "Replace"):
                form = step.normalize_str(form)
        return form

    def _stay_apart(self, left: str, right: str) -> bool:
        """Whether two normalized characters always end up in two words, or else in two tokens of one."""
        for config, step in self._pre_tokenizers:
            if config["type"] == "Split":
                pattern = _pattern(**config["pattern"])
                if not pattern.passes_over(left + right):
                    isolates = config["behavior"] == "Isolated" or (
                        config["behavior"] == "Removed" and config["invert"]
                    )
                    return isolates and pattern.ends_between(left, right)
            elif config.get("use_regex"):
                return _pattern(**_BYTE_LEVEL_WORD).ends_between(left, right)
            elif config["type"] not in _BY_CHARACTER:
                return False
            words = step.pre_tokenize_str(left + right)
            if [span for _, span in words] != [(0, 2)]:
                return bool(config["type"] != "Split")
            before = step.pre_tokenize_str(left)[-1][0]
            left, right = before[-1], words[0][0][len(before)]
        vocabulary = self._mergeable
        return all(f"\0{each}\0" in vocabulary for each in (left, right)) and left + right not in vocabulary

    @cached_property
    def _mergeable(self) -> str:
        """The tokens of a BPE model that takes no notice of where a word begins or ends. Any other has none."""
        model = self._tokenizer.model
        if type(model).__name__ != "BPE":
            return ""
        if model.continuing_subword_prefix or model.end_of_word_suffix or model.ignore_merges:
            return ""
        return "\0".join(["", *self._tokenizer.get_vocab(with_added_tokens=False), ""])


@cache
def _pattern(**pattern: str) -> _Pattern:
    return _Pattern(pattern)
