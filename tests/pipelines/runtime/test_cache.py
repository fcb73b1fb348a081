import gc
import threading
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from pipelines.runtime import cache
from pipelines.runtime.fingerprint import fingerprint
from signals.settings import PAPER

STORED = Path(__file__).parents[1] / "stored"


def never(*_):
    raise AssertionError("this should have come from the cache")


def test_a_value_is_computed_once(ctx):
    assert ctx.cache.entry("answer", 1).value(lambda: {"a": (1, 2.5), "b": b"x"}) == {
        "a": [1, 2.5],
        "b": b"x",
    }
    assert ctx.cache.entry("answer", 1).value(never)["b"] == b"x"
    assert ctx.cache.entry("answer", 2).value(lambda: 7) == 7


@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)))
def test_any_array_comes_back_the_same(tmp_path_factory, array):
    path = tmp_path_factory.getbasetemp() / "value"
    cache.save_value(path, [array.T])
    (found,) = cache.load_value(path)
    assert (found.dtype, found.shape, found.tobytes()) == (array.dtype, array.T.shape, array.T.tobytes())


def test_saving_and_loading_free_their_memory_without_the_garbage_collector(tmp_path):
    shard = np.zeros(10**6, np.uint8)
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(5):
            cache.save_value(tmp_path / "shard", {"rows": [shard]})
            cache.load_value(tmp_path / "shard")
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < shard.nbytes


def test_a_stored_value_opens():
    value = cache.load_value(STORED / "value.safetensors")
    assert (value["step"], value["weights"].tolist(), value["png"]) == (3, [[1, 2], [3, 4]], b"bytes")


def test_every_difference_changes_the_fingerprint():
    ingredients = [
        *(1, 1.0, True, "1", None, [1], {"a": 1}, {"b": 1}, range(1), range(2)),
        *(np.zeros(2), np.zeros((1, 2)), np.zeros(2, np.int64), np.ones(2)),
        *(PAPER, replace(PAPER, multipath=0.1), never, partial(never, 1), partial(never, 2)),
    ]
    assert len({fingerprint(ingredient).digest for ingredient in ingredients}) == len(ingredients)


def test_a_path_stands_for_its_content(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("one")
    second.write_text("one")
    before, folder_before = fingerprint(first), fingerprint(tmp_path)
    assert fingerprint(second) == before
    (tmp_path / "new").write_text("two")
    (tmp_path / "new").replace(first)
    assert fingerprint(first) != before
    assert fingerprint(tmp_path) != folder_before


def test_an_unknown_ingredient_is_refused():
    with pytest.raises(TypeError, match="Generator"):
        fingerprint(np.random.default_rng())


@pytest.mark.parametrize("name", ["result", "sha256"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"\xff" + file.read_bytes())])
def test_a_damaged_entry_is_rebuilt(ctx, name, damage):
    entry = ctx.cache.entry("result")
    damage(entry.file(lambda path: path.write_text("first")).with_name(name))
    assert entry.file(lambda path: path.write_text("second")).read_text() == "second"


def test_a_broken_run_resumes_from_its_chunks_and_redoes_a_damaged_one(ctx):
    entry, calls = ctx.cache.entry("squares"), []

    def square(number, fail_at=None):
        if number == fail_at:
            raise KeyboardInterrupt
        calls.append(number)
        return number**2

    with pytest.raises(KeyboardInterrupt):
        entry.value(lambda: list(ctx.map("Squaring", partial(square, fail_at=3), range(5), keep=entry)))
    assert not entry.is_ready()
    (entry.path.parent / "work" / "Squaring 1").write_text("damaged")
    assert entry.value(lambda: list(ctx.map("Squaring", square, range(5), keep=entry))) == [0, 1, 4, 9, 16]
    assert calls == [0, 1, 2, 1, 3, 4]
    assert not (entry.path.parent / "work").exists()


def test_two_runs_make_an_entry_once(ctx):
    started, found = threading.Event(), []

    def slow():
        started.set()
        threading.Event().wait(0.3)
        return "first"

    other = threading.Thread(target=lambda: found.append(ctx.cache.entry("shared").value(slow)))
    other.start()
    started.wait()
    found.append(ctx.cache.entry("shared").value(never))
    other.join()
    assert found == ["first", "first"]


def test_a_result_is_not_kept_if_its_code_was_edited_meanwhile(ctx, monkeypatch):
    from pipelines.runtime import code_graph

    entry = ctx.cache.entry("result", PAPER)
    monkeypatch.setitem(code_graph._SOURCES_AT_START, "signals.modulations", b"# as it was")
    assert entry.value(lambda: 1) == 1
    assert not entry.is_ready()
