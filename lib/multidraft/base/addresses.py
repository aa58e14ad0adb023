"""Telling what a host's name is, without looking it up."""

import ipaddress


def is_an_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def is_loopback(name: str) -> bool:
    """Whether only this machine can reach it."""
    if is_an_address(name):
        return ipaddress.ip_address(name).is_loopback
    return name.lower() == "localhost"
