"""Prints the address of the mock services, and serves them until its input ends."""

import sys

from support.mock_services import serving_services

with serving_services() as url:
    print(url, flush=True)
    sys.stdin.read()
