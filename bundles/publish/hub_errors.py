"""What an error of the Hub's client means, whichever HTTP library or storage it came from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from tabship.bundles.serving.certificates import distrust

LOG_IN = "Log in with `hf auth login`, or set HF_TOKEN to a token with write access."
_AGAIN = "Run the command again; what has arrived is not sent twice."
# hf_xet raises bare built-in errors, whose text is all that tells a refusal from a lost connection.
_XET_STATUS = re.compile(r"HTTP status \w+ error \((?P<status>\d{3}) ?(?P<said>[^)]*)\)")
_XET_URL = re.compile(r"(?:domain: |for url \()(https?://[^\s)]+)")
_MAX_QUOTED_CHARACTERS = 300


@dataclass(frozen=True)
class Failure:
    said: str
    status: int | None = None
    """None if no server answered."""
    headers: Mapping[str, str] = field(default_factory=dict)
    url: str | None = None
    distrust: str | None = None
    is_from_xet: bool = False
    """Then the server's own words and headers are lost, and so is the reason why a connection failed."""

    @classmethod
    def of(cls, error: BaseException) -> Self:
        causes = _causes(error)
        # Not by truth, which for `requests` means success.
        if (response := next((r for c in causes if (r := getattr(c, "response", None)) is not None), None)) is not None:
            said = next(filter(None, (getattr(cause, "server_message", None) for cause in causes)), str(error))
            return cls(said, response.status_code, response.headers, str(response.url))
        said = " ".join(str(cause) or type(cause).__name__ for cause in causes[:2])
        xet_url = _XET_URL.search(said)
        url = xet_url[1] if xet_url else next(filter(None, map(_url_of, causes)), None)
        if answer := _XET_STATUS.search(said):
            return cls(answer["said"], int(answer["status"]), url=url, is_from_xet=True)
        return cls(said, url=url, distrust=distrust(error), is_from_xet=bool(xet_url))

    @property
    def origin(self) -> str | None:
        """Without any user name and password."""
        address = urlsplit(self.url or "")
        return f"{address.scheme}://{address.netloc.rpartition('@')[2]}" if self.url else None

    def is_at(self, endpoint: str) -> bool:
        return self.origin is None or f"{endpoint}/".startswith(f"{self.origin}/")

    @property
    def is_busy(self) -> bool:
        return self.status in (429, 503)

    @property
    def advised_wait_s(self) -> int | None:
        # The Hub's RateLimit header comes with every answer, and says when to return only if nothing remains.
        found = re.fullmatch(r"(\d{1,9})", self.headers.get("retry-after", ""))
        found = found or re.search(r"\br=0;\s*t=(\d{1,9})", self.headers.get("ratelimit", ""))
        return int(found[1]) if found else None

    def explained(self, endpoint: str, token: str | None) -> str:
        said, in_storage = quoted(self.said, token), not self.is_at(endpoint)
        server = f"the Hub's storage at {self.origin}" if in_storage else endpoint
        if self.distrust:
            return f"{server} {self.distrust}"
        if self.status is None:
            return f"the connection to {server} failed ({said}). {_AGAIN}"
        return f"{server if in_storage else 'the Hub'} answered {self.status} ({said}). {self._remedy(in_storage)}"

    def _remedy(self, in_storage: bool) -> str:
        if "storage limit" in self.said.lower():
            return (
                "Superseded weights count too. Keep the weights out of the Space with --model-repo, or free some "
                "storage."
            )
        match self.status:
            case 401 if in_storage:
                return f"It did not accept the short-lived token that the Hub gave for this upload. {_AGAIN}"
            case 401:
                return f"The token is wrong or has expired, and HF_TOKEN comes before a login. {LOG_IN}"
            case 403 if in_storage:
                return "Check that the token may write there, that the owner has room, and that no proxy bars the host."
            case 403 | 404 if not in_storage:
                return "Check the owner's name, and that the token may write there."
            case 409 | 412 if not in_storage:
                return "Someone else committed in the meantime. Look at what they did, then run the command again."
            case 429:
                return f"Wait {f'{self.advised_wait_s} s' if self.advised_wait_s else 'a few minutes'}. {_AGAIN}"
            case _:
                return _AGAIN


def quoted(text: str, token: str | None) -> str:
    """A library's or a server's words, without the token, a password in an address, or an address's signature."""
    text = text.replace(token, "[token]") if token else text
    text = re.sub(r"(?<=://)(?:[^/\s]*@)?([^\s?]*)(?:\?[^\s)'\"]*)?", r"\1", text)
    return " ".join(text.split())[:_MAX_QUOTED_CHARACTERS].rstrip(".")


def _causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_causes(error.__cause__)]


def _url_of(error: BaseException) -> str | None:
    # httpx's `request` is a property that raises when there is none.
    request = vars(error).get("_request") or vars(error).get("request")
    return str(request.url) if request else None
