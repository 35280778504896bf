"""The job's side of its conversation with the agents."""

import json
import queue
import random
import subprocess
import threading
import time
from collections import defaultdict, deque
from collections.abc import Collection
from contextlib import suppress
from types import TracebackType
from typing import IO, Any, Self

from shakedown.core.errors import ShakedownError
from shakedown.core.messages import say
from shakedown.measure.agent import REPLY
from shakedown.measure.processes import stop

_ANSWER_SECONDS = 180
_GONE = object()


class LostContactError(ShakedownError):
    """An agent has ended, or does not answer."""


class Nodes:
    """The agents of a job. `commands` start one on each of the nodes called `names`."""

    def __init__(self, names: list[str], commands: list[list[str]]) -> None:
        self.names = names
        self._answers: queue.Queue[tuple[int, Any]] = queue.Queue()
        self._remarks: deque[str] = deque(maxlen=5)
        self._processes = [
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            for command in commands
        ]
        for number, process in enumerate(self._processes):
            threading.Thread(
                target=self._listen, args=(number, process.stdout), daemon=True
            ).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        if error is None:
            self._send("leave", [], {})
        for process in self._processes:
            with suppress(OSError):
                process.stdin and process.stdin.close()
        stop(self._processes, patience=15)

    def ask(self, action: str, nodes: Collection[int], **arguments: Any) -> list[Any]:
        """Have these nodes' agents do the same thing at once, and return their answers."""
        self._send(action, list(nodes), arguments)
        deadline = time.monotonic() + _ANSWER_SECONDS + arguments.get("time_limit", 0)
        deadline += max(arguments.get("delays", {}).values(), default=0)
        answers: dict[int, Any] = {}
        for _ in nodes:
            try:
                node, answer = self._answers.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise self._loss(set(nodes) - answers.keys()) from None
            if answer is _GONE:
                # One srun serves all the nodes, so its end does not say which of them failed.
                is_own = len(self._processes) == len(self.names)
                raise self._loss({node} if is_own else set(nodes) - answers.keys())
            answers[node] = answer
        return [answers[node] for node in nodes]

    def lock_all(self, nodes: Collection[int]) -> None:
        """Lock all or none, so that two jobs that want the same nodes cannot block each other."""
        waited = False
        while not all(self.ask("lock", nodes, seconds=random.uniform(1, 3))):
            self.ask("unlock", nodes)
            if not waited:
                say("Waiting for other Shakedown work on the node to end")
            waited = True

    def _loss(self, nodes: set[int]) -> LostContactError:
        names = [self.names[node] for node in sorted(nodes)]
        advice = f"; to go on without it, add --skip node:{names[0]}" if len(names) == 1 else ""
        lines = [f"lost contact with {', '.join(names)}{advice}", *self._remarks]
        return LostContactError("\n".join(lines))

    def _send(self, action: str, nodes: list[int], arguments: dict[str, Any]) -> None:
        line = json.dumps({"action": action, "nodes": nodes, "arguments": arguments}) + "\n"
        for process in self._processes:
            with suppress(OSError):  # the listener reports an agent that has gone
                if process.stdin:
                    process.stdin.write(line.encode())
                    process.stdin.flush()

    def _listen(self, number: int, output: IO[bytes]) -> None:
        pieces = defaultdict(list)
        with output:
            for raw in output:
                line = raw.decode(errors="replace").rstrip("\n")
                if not line.startswith(f"{REPLY} "):
                    self._remarks.append(line)
                    continue
                _, node, more, piece = line.split(" ", 3)
                pieces[node].append(piece)
                if more == "0":
                    self._answers.put((int(node), json.loads("".join(pieces.pop(node)))))
        self._answers.put((number, _GONE))
