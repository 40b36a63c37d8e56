"""Keeping the machine from sleeping during a run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def staying_awake() -> Iterator[bool]:
    """Yields whether the system allows it."""
    with ExitStack() as stack:
        active = False
        with suppress(Exception):  # a desktop service that misbehaves must not stop the run
            from wakepy import keep

            active = bool(stack.enter_context(keep.running(on_fail="pass")).active)
        yield active
