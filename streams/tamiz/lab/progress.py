"""How the lab's long tasks say how far they are."""

from collections.abc import Callable

Report = Callable[[float], None]  # takes the share that is done
