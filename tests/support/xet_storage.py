"""The upload side of Xet (https://huggingface.co/docs/xet), as hf_xet speaks it.

A xorb is a run of compressed chunks, and a shard says which ranges of which xorbs make up each file.
"""

import hashlib
import io
import struct

import pyarrow

from support.routed_server import Refusal, Server

XET_TOKEN = "xet_shortLivedAndMadeUp"
_XORB = r"default/(?P<name>\w+)"
_RECORD_BYTES = 48
_HAS_VERIFICATION, _HAS_SHA256 = 1 << 31, 1 << 30
_PLAIN, _BYTE_GROUPED = 0, 2


def _chunks(xorb):
    stream = io.BytesIO(xorb)
    while header := stream.read(8):
        content, scheme = stream.read(int.from_bytes(header[1:4], "little")), header[4]
        if scheme != _PLAIN:
            content = pyarrow.decompress(content, int.from_bytes(header[5:], "little"), codec="lz4", asbytes=True)
        if scheme == _BYTE_GROUPED:
            grouped, content = io.BytesIO(content), bytearray(len(content))
            for lane in range(4):
                content[lane::4] = grouped.read(len(range(lane, len(content), 4)))
        yield content


def _files(shard, xorbs):
    stream = io.BytesIO(shard[_RECORD_BYTES:])
    while (header := stream.read(_RECORD_BYTES))[:32] != b"\xff" * 32:
        flags, count = struct.unpack_from("<II", header, 32)
        chunks = []
        for *words, _, _, start, end in struct.iter_unpack("<4Q4I", stream.read(count * _RECORD_BYTES)):
            if (name := "".join(f"{word:016x}" for word in words)) not in xorbs:
                raise Refusal(400, f"There is no xorb {name}")
            chunks += xorbs[name][start:end]
        stream.read(_RECORD_BYTES * (count * bool(flags & _HAS_VERIFICATION) + bool(flags & _HAS_SHA256)))
        yield b"".join(chunks)


class Xet(Server):
    name = "xet"
    routes = {  # noqa: RUF012
        "lookup": r"GET /v1/chunks/.+",
        "grant": f"POST /v1/xorb-grants/{_XORB}",
        "seal": rf"POST /v1/xorb-commits/{_XORB}/grant/\w+",
        "direct_xorb": f"POST /v1/xorbs/{_XORB}",
        "shard": "POST /v2/shards",
        "old_shard": "POST /v1/shards",
    }

    def require_token(self):
        if self.headers.get("authorization") != f"Bearer {XET_TOKEN}":
            raise Refusal(401)

    def lookup(self):
        raise Refusal(404)

    def grant(self, name):
        self.require_token()
        if name in self.hub.xorbs:
            return 200, {}, {}
        url = f"{self.hub.urls['bucket']}/default/{name}?signature=onlyForThisUpload"
        return 201, {"id": "1", "method": "PUT", "url": url, "headers": {}}, {}

    def seal(self, name):
        self.require_token()
        if name not in self.hub.granted:
            raise Refusal(404)
        self.hub.xorbs[name] = list(_chunks(self.hub.granted[name]))
        return 200, {"was_inserted": True}, {}

    def direct_xorb(self, name):
        """For a client that could not use its grants."""
        self.hub.granted[name] = self.body
        return self.seal(name)

    def old_shard(self):
        self.require_token()
        self.hub.objects |= {hashlib.sha256(file).hexdigest(): file for file in _files(self.body, self.hub.xorbs)}
        return 200, {"result": 1}, {}

    def shard(self):
        self.old_shard()
        return 200, b'{"type": "result"}\n', {"content-type": "application/x-ndjson"}


class XetBucket(Server):
    """Where a grant lets the client put one xorb."""

    name = "bucket"
    routes = {"xorb": f"PUT /{_XORB}"}  # noqa: RUF012

    def xorb(self, name):
        self.hub.granted[name] = self.body
        return 200, b"", {}
