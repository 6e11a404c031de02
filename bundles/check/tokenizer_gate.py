"""The gate on a model's tokenizer: seeded strings, through `tokenizers` and through the site's own library."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urljoin

from tokenizers import Tokenizer

from tabship.bundles.check.browsers.interface import PageFailure, Tab
from tabship.bundles.check.tokenizer_strings import seeded_strings
from tabship.bundles.serving.location import OpenSite
from tabship.bundles.site.index import SiteModel
from tabship.core.manifest import TOKENIZER_NAME

# The page fetches the file, since it alone is sure to reach every host that a published site uses.
_FETCH = """async (urls) => {
  // WebKit follows a Space's redirects only without cookies.
  const get = (url) => fetch(url).catch(() => fetch(url, { credentials: "omit" }));
  const parts = await Promise.all(urls.map(async (url) => (await get(url)).blob()));
  return (window.definition = await new Blob(parts).text());
}"""
# One JSON text each way: Playwright is slow to carry many small values.
_RUN = """async ([libraryUrl, job]) => {
  const { createTokenizer } = await import(location.href);
  const { encode, decode } = createTokenizer(await import(libraryUrl), JSON.parse(window.definition));
  const attempt = (step) => (input) => {
    try {
      return step(input);
    } catch {
      return null;
    }
  };
  const { texts, ids } = JSON.parse(job);
  return JSON.stringify({ ids: texts.map(attempt(encode)), texts: ids.map(attempt(decode)) });
}"""


@dataclass(frozen=True)
class TokenizerComparison:
    compared: int = 0
    differing: list[str] = field(default_factory=list)
    """The strings that the page tokenizes otherwise, shortest first. None of them comes from the user's cases."""


def compare_tokenizer(tab: Tab, opened: OpenSite, model: SiteModel, decodes: bool) -> TokenizerComparison:
    """Compare the ids of some thousands of strings, and if the model `decodes`, the text of those ids too.

    It loads no graph. Raises `PageFailure` if the page cannot build the tokenizer.
    """
    # Shown as text, the module is a document of the site's origin that loads far sooner than the playground.
    tab.visit(urljoin(opened.url, "lib/tokenizer.js"))
    stored = model.files[TOKENIZER_NAME]
    definition = tab.evaluate(_FETCH, [part.url or urljoin(opened.url, quote(part.path)) for part in stored.parts])
    if hashlib.sha256(definition.encode()).hexdigest() != stored.sha256:
        raise PageFailure(f"{TOKENIZER_NAME} is missing, or does not match its SHA-256")
    tokenizer = Tokenizer.from_str(definition)
    texts = seeded_strings(tokenizer)
    ids = ids_or_none(tokenizer, texts)
    to_decode = _decodable(tokenizer, texts, ids) if decodes else {}
    job = json.dumps({"texts": texts, "ids": list(to_decode.values())})
    found: dict[str, Any] = json.loads(tab.evaluate(_RUN, [urljoin(opened.url, opened.site.tokenizers), job]))

    decoded = tokenizer.decode_batch(list(to_decode.values()), skip_special_tokens=False)
    pairs = [*zip(texts, ids, found["ids"], strict=True), *zip(to_decode, decoded, found["texts"], strict=True)]
    differing = {text for text, expected, actual in pairs if expected != actual}
    return TokenizerComparison(len(texts), sorted(differing, key=lambda text: (len(text), text)))


def ids_or_none(tokenizer: Tokenizer, texts: list[str]) -> list[list[int] | None]:
    """A tokenizer that has no token for unknown text refuses such a text, and the page must too."""
    found: list[list[int] | None] = []
    for text in texts:
        try:
            found.append(tokenizer.encode(text, add_special_tokens=False).ids)
        except Exception:  # The tokenizers library raises the bare class.
            found.append(None)
    return found


def _decodable(tokenizer: Tokenizer, texts: list[str], ids: list[list[int] | None]) -> dict[str, list[int]]:
    """`tokenizers` 0.22 and 0.23 disagree on the text of an added token that the normalizer changes."""
    normalize = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
    added = tokenizer.get_added_tokens_decoder().items()
    disputed = {id_ for id_, token in added if token.normalized and normalize(token.content) != token.content}
    return {text: own for text, own in zip(texts, ids, strict=True) if own and disputed.isdisjoint(own)}
