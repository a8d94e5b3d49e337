import pytest
from hypothesis import given
from hypothesis import strategies as st

from specinference.api.kinds import Kind
from specinference.api.names import INFERENCE_LABEL, RESULT_KEY
from specinference.controller.runtime.cache import Cache, Key

PAIR = Key(Kind.INFERENCE, "team", "pair")


def config_map(version, name="settings", uid="first", owner="pair", namespace="team", **data):
    metadata = {"name": name, "namespace": namespace, "uid": f"{name}/{uid}", "resourceVersion": str(version)}
    labels = {"labels": {INFERENCE_LABEL: owner}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata | labels, "data": data}


def held(store):
    return store.view(PAIR).all(Kind.CONFIG_MAP)


async def refill(store, version, *items, meanwhile=lambda: None):
    async def pages():
        meanwhile()
        yield {"metadata": {"resourceVersion": str(version)}, "items": items}

    await store.refill(Kind.CONFIG_MAP, "team", pages())


@pytest.fixture
def woken():
    return []


@pytest.fixture
def store(woken):
    return Cache(woken.append)


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_news_may_come_in_any_order_and_twice(deletions, data):
    """One name, over several lives."""
    history, life, last = [], 0, None
    for version, is_deletion in enumerate(deletions, 1):
        manifest = config_map(version, uid=life)
        history.append((is_deletion, manifest))
        life, last = (life + 1, None) if is_deletion else (life, manifest)
    store = Cache(lambda key: None)

    for is_deletion, manifest in data.draw(st.permutations(history * 2)):
        (store.remove if is_deletion else store.put)(manifest)

    assert held(store) == ([last] if last else [])


def test_a_resource_is_woken_by_what_it_asked_for_and_by_nothing_else(store, woken):
    store.view(PAIR).labelled(Kind.CONFIG_MAP, {INFERENCE_LABEL: "pair"})

    store.put(config_map(1, "other", owner="other"))
    store.put(config_map(2, "far", namespace="elsewhere"))
    assert woken == []
    store.put(config_map(3))
    store.put(config_map(3))
    assert woken == [PAIR]
    store.put(config_map(4, owner="other"))
    assert woken == [PAIR] * 2


def test_the_questions_of_an_earlier_pass_are_forgotten(store, woken):
    store.view(PAIR).get(Kind.CONFIG_MAP, "settings")
    store.view(PAIR)

    store.put(config_map(1))

    assert woken == []


def test_an_object_that_lost_our_label_may_get_it_back_but_one_that_we_deleted_stays_away(store):
    store.remove(config_map(2))
    store.put(config_map(3))
    assert held(store) == [config_map(3)]

    store.remove(config_map(3), for_good=True)
    store.remove(config_map(4))
    store.put(config_map(5))
    assert held(store) == []


def test_a_stored_result_is_not_kept_in_memory(store):
    store.put(config_map(1, summary="short", **{RESULT_KEY: "long"}))

    assert held(store) == [config_map(1, summary="short")]


async def test_a_list_removes_what_it_lacks_in_its_own_namespace_for_good(store):
    far = config_map(2, "far", namespace="elsewhere")
    store.put(config_map(1))
    store.put(far)

    await refill(store, 9)
    store.put(config_map(5))

    assert held(store) == []
    assert store.holds(Key.of(far))


async def test_news_that_overtakes_a_list_is_kept_only_if_it_is_newer(store):
    def news():
        store.put(config_map(4, "ghost"))
        store.put(config_map(10, "created"))
        store.put(config_map(11, "edited"))
        store.remove(config_map(12, "deleted"))

    await refill(store, 9, config_map(2, "edited"), config_map(3, "deleted"), meanwhile=news)

    assert held(store) == [config_map(10, "created"), config_map(11, "edited")]


async def test_a_list_is_believed_after_etcd_has_been_restored(store):
    store.put(config_map(100, "edited"))
    store.put(config_map(101, "created"))
    store.remove(config_map(102, "deleted"), for_good=True)
    restored = [config_map(1, "deleted"), config_map(2, "edited")]

    await refill(store, 9, *restored)

    assert held(store) == restored
