"""Which certificates tabship trusts: those that the Hub's client trusts, and so an upload."""

import base64
import hashlib
import os
import ssl
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path

from tabship.core.errors import InputError, first_line

_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_VERSION_TAG = 0xA0
# After the serial number, the signature's algorithm, the issuer, the dates and the subject (RFC 5280, 4.1).
_KEY_FIELD = 5


def _http_library() -> str:
    """Each major version of huggingface_hub is built on another one, and each of those has its own authorities."""
    from huggingface_hub import get_session

    *_, base, _ = type(get_session()).__mro__
    return base.__module__.partition(".")[0]


def trusting_context() -> ssl.SSLContext:
    try:
        if (library := _http_library()) != "requests":
            context: ssl.SSLContext = import_module(library).create_ssl_context()
            return context
        named = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
        path = named or import_module("certifi").where()
        is_folder = Path(path).is_dir()
        return ssl.create_default_context(cafile=None if is_folder else path, capath=path if is_folder else None)
    except OSError as error:
        settings = " or ".join(f"{name} ({os.environ[name]})" for name in _VARIABLES if os.environ.get(name))
        raise InputError(
            f"The trusted certificates could not be read ({first_line(error)}). Correct {settings or 'the system'}."
        ) from error


def distrust(error: BaseException | None) -> str | None:
    """If a bad certificate is behind `error`: the rest of a sentence about it, and the remedy."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if error is None:
        return None
    reason = (getattr(error, "verify_message", None) or first_line(error)).rstrip(".")
    variables = "REQUESTS_CA_BUNDLE and " * (_http_library() == "requests") + "SSL_CERT_FILE"
    return (
        f"has a certificate that is not trusted ({reason}). Have the host's certificate corrected or, if your "
        f"organization issued it, set {variables} to a PEM file that holds its authority too."
    )


def chromium_flags_for(certificates: Iterable[bytes]) -> list[str]:
    """Chromium has authorities of its own and cannot be given a file of others, so it gets these servers' own keys.

    Each certificate must have been verified. Never give an authority's: Chromium would not check what it signed.
    """
    digests = sorted({base64.b64encode(hashlib.sha256(_public_key(der)).digest()).decode() for der in certificates})
    return [f"--ignore-certificate-errors-spki-list={','.join(digests)}"] if digests else []


def _public_key(certificate: bytes) -> bytes:
    signed = next(_members(certificate))
    return [field for field in _members(signed) if field[0] != _VERSION_TAG][_KEY_FIELD]


def _members(sequence: bytes) -> Iterator[bytes]:
    """Of a DER sequence, each with its header."""
    start, end = _content_span(sequence, 0)
    while start < end:
        _, following = _content_span(sequence, start)
        yield sequence[start:following]
        start = following


def _content_span(der: bytes, at: int) -> tuple[int, int]:
    length, start = der[at + 1], at + 2
    if length & 0x80:
        start += length & 0x7F
        length = int.from_bytes(der[at + 2 : start])
    return start, start + length
