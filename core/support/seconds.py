"""Readings of the two clocks by which work is timed."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Seconds:
    """Processor time and wall time. Processor time is unaffected by other programs, but leaves out a GPU's work."""

    processor: float = 0.0
    wall: float = 0.0

    @classmethod
    def now(cls) -> "Seconds":
        return cls(time.process_time(), time.perf_counter())

    def since(self, earlier: "Seconds") -> "Seconds":
        return Seconds(self.processor - earlier.processor, self.wall - earlier.wall)

    def __add__(self, other: "Seconds") -> "Seconds":
        return Seconds(self.processor + other.processor, self.wall + other.wall)
