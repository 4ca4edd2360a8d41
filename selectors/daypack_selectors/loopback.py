"""Which hosts are this machine itself."""

from contextlib import suppress
from ipaddress import ip_address


def is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return ip_address(name).is_loopback
    return name == "localhost"
