"""Asks a real engine for one reply, and reads from its counters what that took."""

from specinference.api.references import BuiltinRef
from specinference.bench.load.client import Client, open_session
from specinference.bench.prompts import load_prompts
from specinference.telemetry.scrape import scrape

FORMS = (
    "Explain {} to a child.",
    "Write a short poem about {}.",
    "List five facts about {}.",
    "Why do people care about {}?",
)
TOPICS = (
    "tides", "compound interest", "bread", "volcanoes", "chess openings", "vaccines", "bridges", "bees",
    "jazz", "public libraries", "glaciers", "passwords", "the printing press", "sleep", "solar panels",
    "maps", "tea", "night trains", "coral reefs", "prime numbers",
)  # fmt: skip


def many_prompts(count):
    """Returns the built-in prompts, and then simple ones, up to 164 in all."""
    simple = [[{"role": "user", "content": form.format(topic)}] for topic in TOPICS for form in FORMS]
    return [*builtin_prompts("open", None), *builtin_prompts("predictable", None), *simple][:count]


def builtin_prompts(name, count):
    return [prompt.messages for prompt in load_prompts(BuiltinRef(name), limit=count, seed=0).prompts]


async def decode(url, messages, max_tokens):
    """Returns the reply, and the engine's activity for it."""
    options = {"stream_options": {"include_usage": True}, "temperature": 0, "max_tokens": max_tokens}
    async with open_session() as session:
        before = after = (await scrape(session, url, timeout=60)).activity
        reply = await Client(session, url).stream({"model": "m", "messages": messages, **options})
        if reply.error:
            raise reply.error
        while after.finished_requests == before.finished_requests:
            after = (await scrape(session, url, timeout=60)).activity
    return reply, after - before
