"""Local imitations of the services that the agent's tools call, with their replies, errors and empty results.

The shapes are those of MediaWiki's Action API (`formatversion=2`, with TextExtracts and Wikibase) and of Open-Meteo.
The places and their facts are made up. A search term such as "busy" brings on a fault.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from playwright.sync_api import BrowserContext, Route

HOSTS = ["en.wikipedia.org", "www.wikidata.org", "geocoding-api.open-meteo.com", "api.open-meteo.com"]
MARKUP = "<img src=x onerror=\"document.title='ran'\">"

Query = dict[str, str]
Reply = tuple[int, Any]
"""A string is sent as it is, and anything else as JSON."""

_FAULTS: dict[str, Reply] = {
    "busy": (429, "Too many requests"),
    "down": (503, "<html>Service unavailable</html>"),
    "portal": (200, "<html>Sign in to use this network</html>"),
    "endless": (200, {"padding": "x" * 2_100_000}),
}
_PAGES: dict[str, list[dict[str, Any]]] = {
    "Orrin": [
        {"title": "Orrin Bridge", "index": 3, "extract": "A bridge."},
        {"title": "Orrin", "index": 1, "extract": "Orrin may refer to:", "pageprops": {"disambiguation": ""}},
        {"title": "Orrin (river)", "index": 2, "extract": "The Orrin is a river.\nIt is 40 km long."},
    ],
    "Blank": [{"title": "Blank", "index": 1, "extract": ""}],
    "Markup": [{"title": "Markup", "index": 1, "extract": MARKUP}],
}


def _statement(kind: str, value: Any, rank: str = "normal", **years: int) -> dict[str, Any]:
    snak = {"snaktype": "value", "datavalue": {"type": kind, "value": value}}
    qualifiers = {name: [_time(f"+{year}-00-00", 9)["mainsnak"]] for name, year in years.items()}
    return {"type": "statement", "rank": rank, "mainsnak": snak} | ({"qualifiers": qualifiers} if years else {})


def _time(day: str, precision: int, calendar: str = "Q1985727") -> dict[str, Any]:
    model = f"http://www.wikidata.org/entity/{calendar}"
    return _statement("time", {"time": f"{day}T00:00:00Z", "precision": precision, "calendarmodel": model})


def _item(name: str, rank: str = "normal", **years: int) -> dict[str, Any]:
    return _statement("wikibase-entityid", {"entity-type": "item", "id": name}, rank, **years)


def _amount(amount: str, unit: str = "1", **years: int) -> dict[str, Any]:
    return _statement("quantity", {"amount": amount, "unit": unit}, "normal", **years)


_LABELS = {"Q3": {"en": "Port Selwy"}, "Q4": {"en": "Old Selwy"}, "Q5": {"mul": "Veld mark"}, "Q6": {"en": "metre"}}
_CLAIMS = {
    "Q1": {"P571": [_time("+1987-00-00", 9)]},
    "Q2": {
        "P36": [_item("Q4", P582=1901), _item("Q3")],
        "P38": [_item("Q4"), _item("Q5", "preferred")],
        "P1082": [_amount("+91000", P585=2020), _amount("+88000", P585=2010)],
        "P2044": [_amount("+312", "http://www.wikidata.org/entity/Q6")],
        "P569": [_time("-0044-03-15", 11)],
        "P37": [_item("Q4", "deprecated"), {"rank": "normal", "mainsnak": {"snaktype": "somevalue"}}],
    },
    "Q7": {
        "P17": [_item("Q3") | {"qualifiers": {"P582": [{"snaktype": "novalue"}]}}],
        "P36": [_item("Q4"), {"rank": "preferred", "mainsnak": {"snaktype": "novalue"}}],
        "P37": [_item("Q3", P585=1996), _item("Q4"), _item("Q5"), _item("Q6"), _item("Q8")],
        "P50": [_item("Q3")],
        "P569": [_time("+1642-12-25", 11, "Q1985786")],
        "P571": [_time("+1200-00-00", 7), _time("+1201-00-00", 7), _time("+1987-00-00", 8)],
    },
}
_ITEMS = [("Q1", "Veldany", "film"), ("Q2", "Veldany", "country"), ("Q7", "Veldany Minor", "island")]
_PLACES: list[dict[str, Any]] = [
    {"name": "Port Selwy", "latitude": 10.5, "longitude": 20.25, "country": "Veldany", "country_code": "VY"},
    {"name": "Port Selwy", "latitude": -3.0, "longitude": 4.0, "country": "Ostrel", "admin1": "North Cape"},
    {"name": "Port Selwy", "latitude": 5.0, "longitude": 5.0, "country": "United Kingdom", "country_code": "GB"},
    {"name": "Off The Map", "latitude": 99.0, "longitude": 0.0},
    {"name": "Rationed", "latitude": 1.0, "longitude": 1.0},
    {"name": "Unmodelled", "latitude": 2.0, "longitude": 2.0},
]
_AREAS = {"nc": "north cape", "vy": "veldany", "gb": "united kingdom", "uk": "united kingdom"}
_FORECAST: dict[str, dict[str, Any]] = {
    "current": {"weather_code": 0, "temperature_2m": 0, "wind_speed_10m": 12.5},
    "daily": {
        "weather_code": [3, 61, 2, 95, 1, 0, None],
        "temperature_2m_min": [4, -1.5, 3, 5, 6, 2, None],
        "temperature_2m_max": [11, 7, 12, 15, 13, 10, None],
        "precipitation_probability_max": [0, 80, 10, 90, 5, None, None],
    },
}


def _action_api(query: Query) -> Reply:
    if (query.get("format"), query.get("formatversion"), query.get("origin")) != ("json", "2", "*"):
        return 200, "<html>MediaWiki API help</html>"
    if "refused" in query.values():
        return 200, {"error": {"code": "cirrussearch-too-busy-error", "info": "Search is currently too busy."}}
    match query["action"]:
        case "query":
            pages = _PAGES.get(query["gsrsearch"])
            return 200, {"batchcomplete": True} | ({"query": {"pages": pages}} if pages else {})
        case "wbsearchentities":
            found = [
                {"id": name, "label": label, "description": kind, "match": {"type": "label", "text": label}}
                for name, label, kind in _ITEMS
                if label.lower().startswith(query["search"].lower())
            ]
            return 200, {"searchinfo": {"search": query["search"]}, "search": found, "success": 1}
        case "wbgetclaims":
            claims = _CLAIMS[query["entity"]]
            return 200, {"claims": {name: claims[name] for name in claims if name == query["property"]}}
    labels = {
        name: {"labels": {code: {"language": code, "value": text} for code, text in _LABELS[name].items()}}
        for name in query["ids"].split("|")
    }
    return 200, {"entities": labels, "success": 1}


def _geocoding(query: Query) -> Reply:
    """After a comma comes a country or a first-level area, by its name or its code."""
    name, *areas = (part.strip().lower() for part in query["name"].split(","))
    named = [place for place in _PLACES if place["name"].lower() == name]
    results = [
        place
        for place in named
        if not areas or _AREAS.get(areas[0], areas[0]) in (str(place.get(key)).lower() for key in ("admin1", "country"))
    ][: int(query["count"])]
    return 200, {"generationtime_ms": 0.5} | ({"results": results} if results else {})


def _forecast(query: Query) -> Reply:
    latitude = float(query["latitude"])
    if abs(latitude) > 90:
        return 400, {"error": True, "reason": f"Latitude must be in range of -90 to 90°. Given: {latitude}."}
    if latitude == 1:
        return 429, {"error": True, "reason": "Minutely API request limit exceeded. Please try again in one minute."}
    part = "current" if "current" in query else "daily"
    missing = None if part == "current" else [None] * 7
    return 200, {part: {name: missing if latitude == 2 else _FORECAST[part][name] for name in query[part].split(",")}}


def reply_to(url: str, body: str | None = None) -> Reply:
    """The paths under /shop stand for a user's own service."""
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query))
    if fault := next((_FAULTS[value] for value in query.values() if value in _FAULTS), None):
        return fault
    if parts.path.startswith("/shop/orders/"):
        order = unquote(parts.path.removeprefix("/shop/orders/"))
        return (404, {}) if order == "none" else (200, {"order": {"id": order, "items": [{"state": "packed"}]}})
    if parts.path == "/shop/returns":
        return (201, "Created") if body and "order" in json.loads(body) else (400, {})
    return {"/w/api.php": _action_api, "/v1/search": _geocoding, "/v1/forecast": _forecast}[parts.path](query)


def _encoded(content: Any) -> bytes:
    return (content if isinstance(content, str) else json.dumps(content)).encode()


@contextmanager
def serving_services() -> Iterator[str]:
    """One server stands for them all. It never answers the search term "silent"."""
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def answer(self) -> None:
            if "=silent" in self.path:
                closing.wait()
                return
            status, content = reply_to(self.path, self.rfile.read(int(self.headers["content-length"] or 0)).decode())
            self.send_response(status)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(_encoded(content))

        do_GET = do_POST = answer

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            closing.set()
            server.shutdown()


@dataclass
class RoutedServices:
    """Answers a browser's requests to the services' own hosts, so that none leaves the machine."""

    requests: list[tuple[str, str]] = field(default_factory=list)

    def attach(self, context: BrowserContext, *more_hosts: str) -> None:
        for host in (*HOSTS, *more_hosts):
            context.route(f"https://{host}/**", self._fulfil)

    def _fulfil(self, route: Route) -> None:
        request = route.request
        self.requests.append((request.method, request.url))
        status, content = reply_to(request.url, request.post_data)
        route.fulfill(status=status, body=_encoded(content), headers={"access-control-allow-origin": "*"})
