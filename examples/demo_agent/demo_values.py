"""Argument values: listed ones, compounds of real words, and made-up words that cannot be memorised."""

from random import Random

from demo_catalogue import Split, read_data, split_of

LISTS: dict[str, list[str]] = read_data("values.json")
_ONSETS = ["", "", *"bcdfghjklmnprstvwyz", "br", "ch", "cl", "dr", "fl", "gr", "kn", "pl", "qu", "sh", "st", "th", "tr"]
_VOWELS = [*"aeiou" * 8, "y", "ai", "au", "ea", "ee", "ia", "ie", "oo", "ou", *"éöåí"]
_CODAS = [*[""] * 16, *"bdfgklmnnprrssttxz", "ck", "ll", "nd", "ng", "nt", "rg", "st"]
_LINKS = ("of", "of the", "for", "in", "in the", "with", "to", "the", "on", "at", "and", "from", "my", "a")
_DOMAINS = ("com", "com", "org", "net", "io", "dev", "co.uk", "de", "edu", "app")
_EXTENSIONS = ("py", "txt", "md", "json", "js", "ts", "csv", "yaml", "toml", "log", "html", "rs", "c", "cfg", "sh")


class Values:
    """Draws values of one split. A value belongs to it as a whole, and so does each listed word within it."""

    def __init__(self, rng: Random, split: Split) -> None:
        self._rng = rng
        self._split = split
        self._lists = {kind: [entry for entry in LISTS[kind] if split_of(entry) == split] for kind in LISTS}

    def draw(self, kind: str) -> str:
        while split_of(value := self._candidate(kind)) != self._split:
            pass
        return value

    def listed(self, kind: str) -> str:
        return self._rng.choice(self._lists[kind])

    def made_up_word(self) -> str:
        syllables = self._rng.choice((1, 2, 2, 2, 3))
        return "".join(self._rng.choice(part) for _ in range(syllables) for part in (_ONSETS, _VOWELS, _CODAS))

    def _word(self) -> str:
        return self.listed("word") if self._rng.random() < 0.65 else self.made_up_word()

    def _ascii_word(self) -> str:
        while not (word := self._word()).isascii():
            pass
        return word

    def _phrase(self, *lengths: int) -> str:
        words = [self._word() for _ in range(self._rng.choice(lengths))]
        if len(words) > 1 and self._rng.random() < 0.35:
            words.insert(self._rng.randrange(1, len(words)), self._rng.choice(_LINKS))
        return " ".join(words)

    def _candidate(self, kind: str) -> str:
        rng = self._rng
        if kind in self._lists and rng.random() < 0.35:
            return self.listed(kind)
        match kind:
            case "city" | "recipient":
                return " ".join(self._word().capitalize() for _ in range(rng.choice((1, 1, 1, 1, 2))))
            case "term" | "word":
                return " ".join(self._word() for _ in range(rng.choice((1, 1, 1, 1, 2))))
            case "song":
                return self._phrase(1, 2, 2, 3).title()
            case "query":
                opening = rng.choice((*[""] * 8, "the ", "best ", f"how to {self.listed('verb')} "))
                closing = rng.choice((*[""] * 12, f" in {self.listed('city')}", f" {rng.randint(1990, 2030)}"))
                return opening + self._phrase(1, 2, 2, 3) + closing
            case "task":
                verb = self.listed("verb") if rng.random() < 0.8 else self.made_up_word()
                determiner = rng.choice(("", "the ", "the ", "my ", "a ", "some "))
                return (
                    f"{verb} {self.listed('recipient') if rng.random() < 0.1 else determiner + self._phrase(1, 1, 2)}"
                )
            case "message":
                return self._phrase(1, 2, 3, 4)
            case "url":
                host = rng.choice(("", "", "", "www.", "https://", "https://www.", "http://", "docs."))
                path = "".join(f"/{self._ascii_word()}" for _ in range(rng.choice((0, 0, 0, 1, 2))))
                return f"{host}{self._ascii_word()}.{rng.choice(_DOMAINS)}{path}"
            case "path":
                folders = "".join(f"{self._ascii_word()}/" for _ in range(rng.choice((0, 0, 1, 1, 2))))
                stem = rng.choice("_-").join(self._ascii_word() for _ in range(rng.choice((1, 1, 1, 2))))
                return f"{rng.choice(('', '', '', '', './', '/'))}{folders}{stem}.{rng.choice(_EXTENSIONS)}"
            case "expression":
                return self._expression()
            case "level":
                return str(rng.randint(0, 100))
            case "minutes":
                return str(rng.randint(1, rng.choice((15, 60, 180))))
        raise ValueError(f"A template has the slot {{{kind}}}, for which there are no values.")

    def _expression(self) -> str:
        rng, gap = self._rng, self._rng.choice(("", " ", " "))

        def number() -> str:
            return str(rng.randint(1, 10 ** rng.randint(1, 3))) + (f".{rng.randint(1, 9)}" * (rng.random() < 0.1))

        text = gap.join((number(), rng.choice("+-*/"), number()))
        if rng.random() < 0.3:
            text = gap.join((f"({text})" if rng.random() < 0.5 else text, rng.choice("+-*/"), number()))
        return text
