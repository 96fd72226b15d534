"""Bounds what the service holds at once: a number of requests, and the bytes of their bodies and replies."""

import math
from dataclasses import dataclass

from service.web.refusal import Refusal
from service.workers.pool import SMALL_JOB_BYTES

# The rest of each bound is kept for small requests, so that a flood of large ones cannot shut them out.
SHARE_FOR_LARGE = 0.75


@dataclass
class Capacity:
    max_requests: int
    max_bytes: int
    requests: int = 0
    bytes: int = 0


@dataclass
class Ticket:
    """One request's part of the capacity.

    Bytes count as they arrive, and a place in the queue only once the body is whole. So a client that
    announces a huge body, or stalls, holds no more than it has sent.
    """

    capacity: Capacity
    bytes: int = 0
    queued: bool = False

    def require_room(self, body_size: int) -> None:
        capacity = self.capacity
        share = SHARE_FOR_LARGE if body_size > SMALL_JOB_BYTES else 1
        if capacity.requests >= math.ceil(share * capacity.max_requests):
            raise Refusal("busy", "the queue is full; try again shortly")
        if capacity.bytes - self.bytes + body_size > share * capacity.max_bytes:
            raise Refusal("busy", "the service holds too many bytes of other requests; try again shortly")

    def hold(self, size: int) -> None:
        """Records what the request holds now: its body so far, or later its reply."""
        self.capacity.bytes += size - self.bytes
        self.bytes = size

    def join_queue(self) -> None:
        self.require_room(self.bytes)
        self.capacity.requests += 1
        self.queued = True

    def release(self) -> None:
        self.hold(0)
        self.capacity.requests -= self.queued
        self.queued = False
