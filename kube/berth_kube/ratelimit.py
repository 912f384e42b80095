"""How long to wait: a token bucket, and the per-key backoff that the work queue layers on it."""

from collections.abc import Hashable
from dataclasses import dataclass, field


class TokenBucket:
    def __init__(self, rate: float, size: int) -> None:
        self._rate = rate
        self._size = size
        self._tokens = float(size)
        self._counted_at: float | None = None

    def reserve(self, now: float, tokens: int = 1) -> float:
        """Takes tokens, on credit if need be, and returns the seconds until they are good."""
        if self._counted_at is not None:
            self._tokens = min(self._size, self._tokens + (now - self._counted_at) * self._rate)
        self._counted_at = now
        self._tokens -= tokens
        return max(0.0, -self._tokens / self._rate)


@dataclass
class RetryLimiter:
    """A key waits for the longer of its own doubling delay and the bucket that all keys share."""

    base_delay: float = 0.005
    max_delay: float = 1000.0
    bucket: TokenBucket = field(default_factory=lambda: TokenBucket(10, 100))
    _delays: dict[Hashable, float] = field(default_factory=dict, init=False)

    def delay(self, key: Hashable, now: float) -> float:
        own = min(self._delays.get(key, self.base_delay), self.max_delay)
        self._delays[key] = own * 2
        return max(own, self.bucket.reserve(now))

    def forget(self, key: Hashable) -> None:
        self._delays.pop(key, None)
