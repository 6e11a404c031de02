"""The servers that a browser under test may reach. Any other request goes to a proxy that is not there."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


class Server(NamedTuple):
    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        address = urlsplit(url)
        return cls(address.hostname or "", address.port or (443 if address.scheme == "https" else 80))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Reach:
    servers: set[Server] = field(default_factory=set)
    certificates: set[tuple[bytes, Server]] = field(default_factory=set)
    """Each was verified for its server's name, so a browser may trust it there too."""

    @property
    def addresses(self) -> list[str]:
        return sorted(map(str, self.servers))

    @property
    def is_on_this_machine(self) -> bool:
        return all(server.host == LOOPBACK for server in self.servers)

    def including(self, url: str) -> "Reach":
        return Reach({*self.servers, Server.of(url)}, self.certificates)


@contextmanager
def closed_port() -> Iterator[int]:
    """One that refuses every connection, and that nobody else can take meanwhile."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield held.getsockname()[1]
