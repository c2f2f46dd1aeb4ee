"""Keeps the ROS processes of the demo, the benchmarks and the tests apart from a robot's, and from each other's."""

import errno
import os
import random
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

# Above the numbers that robots are usually given, and below those whose ports Linux hands to other programs.
DOMAINS = range(70, 101)
# RTPS's UDP port for domain 0, and the step to the next domain's.
PORT_BASE, DOMAIN_GAIN = 7400, 250
ROS_SETTINGS = ("ROS_", "RMW_", "FASTRTPS_", "FASTDDS_", "CYCLONEDDS_")


@contextmanager
def reserved_domain() -> Iterator[str]:
    """A DDS domain that is not the user's, and that no other caller on this machine gets meanwhile.

    The lock is the TCP port with the number of the domain's UDP port. Unlike a file, it leaves nothing behind.
    """
    domains = [domain for domain in DOMAINS if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
    with socket.socket() as lock:
        while not _bound(lock, domain := random.SystemRandom().choice(domains)):
            time.sleep(0.01)
        yield str(domain)


def _bound(lock: socket.socket, domain: int) -> bool:
    try:
        lock.bind(("127.0.0.1", PORT_BASE + DOMAIN_GAIN * domain))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


@contextmanager
def isolated() -> Iterator[None]:
    """On loopback, in a reserved domain, and without the user's ways to reach other hosts."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ROS_SETTINGS)}
    with (
        reserved_domain() as domain,
        patch.dict(os.environ, kept, clear=True, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=domain),
    ):
        yield
