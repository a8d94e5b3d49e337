import asyncio

import pytest

from specinference.controller.runtime.queue import WorkQueue


async def waiting(queue):
    """Takes what is ready now."""
    keys = []
    while True:
        taking = asyncio.ensure_future(queue.take())
        await asyncio.sleep(0)
        if taking.cancel():
            await asyncio.sleep(0)
            return keys
        keys.append(taking.result())


@pytest.fixture
async def delays(monkeypatch):
    """Those that the queue asks the event loop for."""
    loop, asked = asyncio.get_running_loop(), []
    call_later = loop.call_later
    monkeypatch.setattr(
        loop, "call_later", lambda delay, *call: asked.append(delay) or call_later(delay, *call)
    )
    return asked


async def test_keys_come_in_order_and_duplicates_merge():
    queue = WorkQueue()
    for key in "abacb":
        queue.add(key)

    assert len(queue) == 3
    assert await waiting(queue) == ["a", "b", "c"]


@pytest.mark.parametrize("end", [lambda queue: queue.done("a", None), lambda queue: queue.failed("a")])
async def test_a_key_that_is_added_during_its_reconcile_waits_for_the_end_of_that(end):
    queue = WorkQueue()
    queue.add("a")
    await queue.take()

    queue.add("a")
    assert await waiting(queue) == []
    end(queue)
    assert await waiting(queue) == ["a"]


async def test_a_key_comes_again_when_it_asked_to():
    queue = WorkQueue()
    queue.add("a")
    queue.done(await queue.take(), 0.01)

    assert await asyncio.wait_for(queue.take(), 60) == "a"


async def test_an_earlier_reconcile_cancels_the_timer():
    queue = WorkQueue()
    queue.add("a")
    queue.done(await queue.take(), 0.01)
    queue.add("a")
    queue.done(await queue.take(), None)

    await asyncio.sleep(0.05)
    assert await waiting(queue) == []


async def test_the_backoff_doubles_up_to_half_a_minute_and_a_success_resets_it(delays):
    queue = WorkQueue()

    async def take(key):
        queue.add(key)
        return await queue.take()

    for _ in range(8):
        queue.failed(await take("a"))
    queue.failed(await take("b"))
    queue.done(await take("a"), None)
    queue.failed(await take("a"))

    assert delays == pytest.approx([0.5, 1, 2, 4, 8, 16, 30, 30, 0.5, 0.5], rel=0.2)


async def test_only_a_reconcile_that_has_begun_counts_as_running():
    queue = WorkQueue()
    queue.add("a")
    assert queue.longest_running_seconds() == 0

    await queue.take()
    await asyncio.sleep(0.01)
    assert queue.longest_running_seconds() > 0
    queue.done("a", None)
    assert queue.longest_running_seconds() == 0


async def test_a_failure_does_not_put_off_what_was_due_sooner(delays):
    queue = WorkQueue()
    queue.add("a")

    queue.failed(await queue.take(), 0.1)

    assert delays == [0.1]


async def test_a_key_is_idle_once_no_more_work_on_it_is_queued():
    queue = WorkQueue()
    queue.add("a")
    idle = asyncio.ensure_future(queue.wait_until_idle("a"))
    await queue.take()
    queue.add("a")

    queue.done("a", None)
    await asyncio.sleep(0.01)
    assert not idle.done()
    queue.done(await queue.take(), None)
    await asyncio.wait_for(idle, 60)
