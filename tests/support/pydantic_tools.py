"""Tools written with pydantic, as people write them for OpenAI and for FastMCP."""

from datetime import date, timedelta
from enum import StrEnum
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import UUID4, BaseModel, EmailStr, Field, HttpUrl


class Unit(StrEnum):
    CELSIUS = "celsius"
    FAHRENHEIT = "fahrenheit"


class Place(BaseModel):
    city: str = Field(min_length=1)
    floor: int | None = Field(default=None, gt=0)


class Weather(BaseModel):
    request: Place = Field(description="Where")
    unit: Unit = Unit.CELSIUS


class Travel(BaseModel):
    day: date
    origin: Place
    destination: Place


class Invite(BaseModel):
    guests: set[EmailStr] = Field(min_length=1)
    note: str | None = None
    extras: dict[str, str] | None = None


class Card(BaseModel):
    method: Literal["credit_card"]
    amount: float = Field(gt=0, le=500, multiple_of=0.25)


class Voucher(BaseModel):
    method: Literal["voucher"]
    code: str = Field(pattern=r"^(?P<shop>[A-Z]{2})-\d+$")


class Pay(BaseModel):
    payment: Annotated[Card | Voucher, Field(discriminator="method")]


class Task(BaseModel):
    title: str
    parts: list["Task"] = Field(default_factory=list)
    parent: "Task | None" = None


class Locate(BaseModel):
    point: tuple[float, float]
    exact: bool = False


class Fetch(BaseModel):
    job: UUID4
    url: HttpUrl
    proxy: IPv4Address
    patience: timedelta


class Save(BaseModel):
    target: Path
    stops: list[Place]


class Store(BaseModel):
    data: dict[str, Any]


MODELS = {model.__name__: model for model in (Weather, Travel, Invite, Pay, Task, Locate, Fetch, Save, Store)}
