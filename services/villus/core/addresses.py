"""Network addresses of the form HOST:PORT."""

import ipaddress
import re

from villus.core.errors import InputError

MAX_MESSAGE_BYTES = 64 * 2**20
"""For gRPC, both ways. It holds 16 of the paper's tiles."""


def split_address(address: str) -> tuple[str, int]:
    parts = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):(\d{1,5})", address)
    if not parts or int(parts[3]) > 65535:
        raise InputError(f"{address!r} is no address. Give one like 127.0.0.1:50051")
    return parts[1] or parts[2], int(parts[3])


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
