"""The caps are real. Without this, the other tests here would prove nothing about memory or time."""

import signal

from tests.unit.limits.capped import MEMORY_BYTES, MIB, call


def spin():
    while True:
        pass


def test_a_process_cannot_take_more_memory_than_its_cap():
    assert call(bytes, MEMORY_BYTES - 16 * MIB).code == 0
    assert "MemoryError" in call(bytes, MEMORY_BYTES + 16 * MIB).err


def test_a_process_is_killed_when_its_cpu_time_is_spent():
    assert call(spin, cpu_seconds=1).code == -signal.SIGKILL
