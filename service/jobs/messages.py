"""What a job process writes to its worker, each pickled after its `LENGTH`.

For a request it writes any number of `Reserve`, `Commit` and `Fallback`, one `Respond` and the body, and then `Idle`.
"""

import struct
from typing import NamedTuple

from service.api.gateway import Outcome

LENGTH = struct.Struct("Q")
GRANTED, REFUSED = b"\0", b"\1"


class Reserve(NamedTuple):
    """The worker replies `GRANTED` or `REFUSED`. A job must not wait while it may hold a lock that others need."""

    memory_bytes: int
    may_wait: bool


class Commit(NamedTuple):
    """From here on the request may have taken effect."""


class Fallback(NamedTuple):
    """The response to send if the process is killed during its optional task."""

    outcome: Outcome


class Respond(NamedTuple):
    outcome: Outcome
    body_bytes: int


class Idle(NamedTuple):
    pass
