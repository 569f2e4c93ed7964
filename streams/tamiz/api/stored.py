"""The keys and policies in the store, held in memory so that no request waits for it."""

from threading import Lock

from tamiz.events.policy import Policies
from tamiz.review import policies
from tamiz.review.keys import Key, all_keys
from tamiz.review.store import Store, file_of
from tamiz.settings import Store as StoreSettings


class Stored:
    def __init__(self, settings: StoreSettings) -> None:
        self._settings, self._opening = settings, Lock()
        self._store: Store | None = None
        self.keys: dict[str, Key] = {}  # by hash
        self.policies: Policies = {}

    @property
    def has_store(self) -> bool:
        """Scoring alone creates none."""
        return bool(self._store) or (path := file_of(self._settings)) is None or path.exists()

    @property
    def keys_in_use(self) -> int:
        return sum(not key.revoked_at for key in self.keys.values())

    def store(self) -> Store:
        with self._opening:
            self._store = self._store or Store(self._settings)
            return self._store

    def refresh(self) -> None:
        """Raises ServiceError, and then what was last read still holds."""
        if self.has_store:
            with self.store().reading() as connection:
                self.keys = all_keys(connection)
                self.policies = policies.latest(connection, self.policies)

    def close(self) -> None:
        if self._store:
            self._store.close()
