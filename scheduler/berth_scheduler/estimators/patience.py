"""How long a batch waits for one cluster's estimator. Every other cluster's bindings wait with it."""

import math

from berth_kube.clock import now

#: Over this long, an estimator may keep batches waiting for one timeout in all.
LONG_WHILE_SECONDS = 120.0
#: An answer that takes up to this share of the timeout counts as no wait.
PROMPT_SHARE = 1 / 6


class Patience:
    def __init__(self, timeout: float) -> None:
        self.prompt = timeout * PROMPT_SHARE
        self._timeout = timeout
        #: When all the waiting so far will have been forgiven.
        self._forgiven_at = -math.inf
        self._exhausted_until = -math.inf

    @property
    def limit(self) -> float:
        """The longest that the next wait may be."""
        return max(self.prompt, self._timeout - self._owed)

    @property
    def is_exhausted(self) -> bool:
        return now() < self._exhausted_until

    def waited(self, seconds: float, *, in_vain: bool) -> None:
        """A wait in vain is never free, or an estimator could hang up on each question for ever."""
        cost = min(self.limit, max(seconds, self.prompt)) if in_vain else max(0.0, seconds - self.prompt)
        self._forgiven_at = max(self._forgiven_at, now()) + cost / self._timeout * LONG_WHILE_SECONDS
        if self._owed > self._timeout + self.prompt / 2:
            self._exhausted_until = self._forgiven_at

    @property
    def _owed(self) -> float:
        return max(0.0, self._forgiven_at - now()) / LONG_WHILE_SECONDS * self._timeout
