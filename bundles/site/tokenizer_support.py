"""Refusing a tokenizer that the page's library cannot run exactly as `tokenizers` does."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from tokenizers import Regex, Tokenizer, normalizers

from tabship.core.errors import InputError, first_line
from tabship.core.manifest import TOKENIZER_NAME, Export
from tabship.core.tokenizer_patterns import ESCAPE, Step, pieces_of, steps_of

STEPS = {
    "normalizer": (
        *("BertNormalizer", "ByteLevel", "Lowercase", "NFC", "NFD", "NFKC", "NFKD", "Nmt", "Precompiled", "Prepend"),
        *("Replace", "Strip", "StripAccents"),
    ),
    "pre_tokenizer": (
        *("BertPreTokenizer", "ByteLevel", "CharDelimiterSplit", "Digits", "FixedLength", "Metaspace", "Punctuation"),
        *("Split", "UnicodeScripts", "Whitespace", "WhitespaceSplit"),
    ),
    "model": ("BPE", "Unigram", "WordLevel", "WordPiece"),
    "post_processor": ("BertProcessing", "ByteLevel", "RobertaProcessing", "TemplateProcessing"),
    "decoder": ("BPEDecoder", "ByteFallback", "ByteLevel", "CTC", "Fuse", "Metaspace", "Replace", "Strip", "WordPiece"),
}
PROPERTIES = (
    *("L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "Mn", "Mc", "Me", "N", "Nd", "Nl", "No", "Z", "Zs", "Zl", "Zp"),
    *("P", "Pc", "Pd", "Ps", "Pe", "Pi", "Pf", "Po", "S", "Sm", "Sc", "Sk", "So", "C", "Cc", "Cf", "Co", "Cn"),
    *("Alphabetic", "White_Space", "Arabic", "Cyrillic", "Devanagari", "Greek", "Han", "Hangul", "Hebrew", "Hiragana"),
    *("Katakana", "Latin", "Thai"),
)
"""The names in `\\p{...}` for which the page has Oniguruma's own tables."""

_OPENINGS = ("(", "(?:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:")
_KNOWN_ESCAPE = re.compile(
    rf"\\(?:[pP]\{{(?:{'|'.join(PROPERTIES)})\}}|x\{{\w+\}}|x[0-7]\w|u\w{{4}}|[aefnrtvdDhHsSwWbBAzZ]|[^0-9A-Za-z])"
)
# Where case is ignored, Oniguruma also takes one character for these pairs, such as ß for ss.
_LIGATURE = re.compile("ss|st|ff|fi|fl", re.IGNORECASE)
_SIMPLE_SET = re.compile(r"\[[A-Za-z0-9'][A-Za-z0-9'-]*\]")
_PROBES = ("a", "A", "1", " ", "\n", ".", "é", "語")


def require_supported(tokenizer_json: Path, label: str = "") -> None:
    """Raise `InputError`, naming everything in the file that the page would not follow."""
    try:
        tokenizer = Tokenizer.from_file(str(tokenizer_json))
    except Exception as error:  # The tokenizers library raises the bare class.
        raise InputError(f"{tokenizer_json} does not load ({first_line(error)}). Export the model again.") from error
    # Written out again, every step has its type and all of its options.
    definition = json.loads(tokenizer.to_str())
    faults = [fault for stage in STEPS for step in steps_of(definition[stage]) for fault in _faults(stage, step)]
    faults += _added_token_faults(tokenizer)
    if faults:
        raise InputError(
            f"{label or tokenizer_json}: a page would not give this tokenizer's tokens, because "
            f"{'; and '.join(faults)}. Change that in the checkpoint's tokenizer, and export again."
        )


def require_supported_tokenizers(exports: Iterable[Export]) -> None:
    for export in exports:
        if TOKENIZER_NAME in export.manifest.assets:
            require_supported(export.folder / TOKENIZER_NAME)


def _faults(stage: str, step: Step) -> Iterator[str]:
    kind = step["type"]
    name = f"its {kind} {stage.replace('_', '-')}"
    if kind not in STEPS[stage]:
        yield f"{name} is unknown to this version of tabship"
    if step.get("dropout"):
        yield f"{name} has a `dropout` of {step['dropout']:g}, which is for training and gives random tokens"
    if (stage, kind) == ("decoder", "Strip") and step["stop"]:
        yield f"{name} has a `stop` of {step['stop']}, with which `tokenizers` itself fails on a blank text"
    if kind == "FixedLength" and not step["length"]:
        yield f"{name} has a `length` of 0"
    if kind == "Prepend" and not step["prepend"]:
        yield f"{name} has nothing to prepend"
    if kind == "TemplateProcessing":
        for template, wanted in {"single": ["A"], "pair": ["A", "B"]}.items():
            if sorted(slot["Sequence"]["id"] for slot in step[template] if "Sequence" in slot) != wanted:
                yield f"the `{template}` template of {name} does not hold each text exactly once"
    if pattern := step.get("pattern"):
        for piece in dict.fromkeys(_unknown_pieces(pattern.get("Regex", ""))):
            yield f"the pattern of {name} uses `{piece}`, which the page cannot match as Oniguruma does"
        if stage == "normalizer" and _inserts_at_start(pattern):
            yield f"the pattern of {name} matches an empty start of the text, which is what `Prepend` is for"


def _unknown_pieces(pattern: str) -> Iterator[str]:
    groups: list[str] = []
    last_kind, last = "", ""
    for kind, text in pieces_of(pattern):
        if kind in ("escape", "set"):
            yield from (escape for escape in re.findall(ESCAPE, text, re.DOTALL) if not _KNOWN_ESCAPE.fullmatch(escape))
        if kind == "set":
            yield from re.findall(r"\[:\^?\w+:\]|\\b|&&(?=\]|&&)|(?<=\[)&&", text)
        if text == "[":
            yield "[[[...]]]"
        if kind == "opening":
            groups.append(text)
            if text not in _OPENINGS:
                yield text
        elif text == ")" and groups:
            groups.pop()
        elif "(?i:" in groups and (kind in ("escape", "set") or not text.isascii()) and not _SIMPLE_SET.fullmatch(text):
            yield f"(?i:{text})"
        elif "(?i:" in groups and _LIGATURE.fullmatch(last + text):
            yield f"(?i:{last}{text})"
        if kind == last_kind == "quantifier" and not (last.endswith("}") and text == "+"):
            yield last + text
        elif re.fullmatch(r"\{\d+\}\?", text):
            yield text
        last_kind, last = kind, text


def _inserts_at_start(pattern: dict[str, str]) -> bool:
    """Rust then loses track of where the text came from, and later steps skip characters or crash."""
    if "String" in pattern:
        return not pattern["String"]
    marking = normalizers.Replace(Regex(rf"\A(?>{pattern['Regex']})(?<![\s\S])"), "\0")
    return any(marking.normalize_str(probe) != probe for probe in _PROBES)


def _added_token_faults(tokenizer: Tokenizer) -> Iterator[str]:
    normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
    seen: dict[str, str] = {}
    for _, token in sorted(tokenizer.get_added_tokens_decoder().items()):
        if not token.normalized:
            continue
        if not (form := normalize(token.content)):
            yield f"its normalizer leaves nothing of the added token {token.content!r}"
        elif seen.setdefault(form, token.content) != token.content:
            yield f"its normalizer makes the added tokens {seen[form]!r} and {token.content!r} the same"
