"""Asking a plan's target in the background, so that a slow probe never holds up a page."""

import threading
import time
from concurrent.futures import Future

from patchseal.views import reading
from patchseal.views.reading import LiveReview

_SECONDS_AN_ANSWER_KEEPS = 30


class Prober:
    """At most one probe runs for a plan, and each answer is used only by those who were waiting for it."""

    def __init__(self, cwd: str) -> None:
        self._cwd = cwd
        self._lock = threading.Lock()
        self._asked: dict[str, Future[tuple[LiveReview, float]]] = {}

    def progress(self, binding: str, patience: float) -> LiveReview:
        """After `patience` seconds, what the ledger and the work tree alone can tell."""
        while True:
            with self._lock:
                is_new = binding not in self._asked
                asked = self._asked[binding] = self._ask(binding) if is_new else self._asked[binding]
            try:
                answer, given = asked.result(patience)
            except TimeoutError:
                return reading.progress(binding, ask_target=False, cwd=self._cwd)
            finally:
                with self._lock:
                    if asked.done() and self._asked.get(binding) is asked:
                        del self._asked[binding]
            is_recent = time.monotonic() - given < _SECONDS_AN_ANSWER_KEEPS
            if is_new or (is_recent and answer.mark == reading.current_mark(binding, cwd=self._cwd)[0]):
                return answer

    def _ask(self, binding: str) -> Future[tuple[LiveReview, float]]:
        asked: Future[tuple[LiveReview, float]] = Future()

        def work() -> None:
            try:
                asked.set_result(
                    (reading.progress(binding, ask_target=True, cwd=self._cwd), time.monotonic())
                )
            except Exception as error:  # It is raised again in the request that waits.
                asked.set_exception(error)

        # A daemon, since the console must stop when it is told to, whatever a probe is doing.
        threading.Thread(target=work, daemon=True).start()
        return asked
