"""Recognisers through the cache: fine-tuned weights, features and trained models, each made once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipelines.context import Context
from recognition.captures import recipe
from recognition.settings import OWN_BLOCK, RecognizerSettings
from signals.dataset import Dataset

if TYPE_CHECKING:
    from recognition.features.extraction import Extractor, Features
    from recognition.model import Recognizer

_FEWEST_SPREAD_CHUNKS = 5  # Starting the workers takes as long as a few chunks do.


def model_file(ctx: Context, path: Path, settings: RecognizerSettings) -> Path:
    """The recogniser with `settings`, trained on the data set at `path`."""

    def write(target: Path) -> None:
        from recognition.training import fit_dataset

        frames = Dataset(path)
        blocks, weights = features(ctx, path, settings), _weights(ctx, path, settings)
        fit_dataset(settings.spelled_out(frames.has_baseband), blocks, frames, weights).save(target)

    ingredients = (replace(settings, weights=None, compare=()), settings.own_extractor(), path)
    entry = ctx.cache.entry("model.safetensors", model_file, *ingredients, _network(ctx, path, settings))
    return entry.file(write)


def recordings_model(ctx: Context) -> Path:
    """The file of `model=`, or else the model for recordings, which is trained on simulated captures once."""
    if ctx.settings.model:
        return Path(ctx.settings.model)
    settings = recipe.recogniser_settings(ctx.settings.recognizer)
    shards = recipe.plan_shards(ctx.settings.data.train_frames, ctx.settings.seed)
    classes = recipe.classes_for(ctx.settings.signals.classes)
    ingredients = (replace(settings, weights=None), shards, classes, _network(ctx, None, settings))
    entry = ctx.cache.entry("recordings-model.safetensors", recordings_model, *ingredients)

    def write(target: Path) -> None:
        from recognition.captures.examples import describe_shard, fit_examples
        from recognition.features.extraction import Extractor, join
        from recognition.training import pretrained

        embed = partial(_embed, ctx, Extractor(settings, {}, pretrained(settings), ctx.device))
        work = partial(describe_shard, settings.blocks)
        parts = ctx.map("Training the model for recordings, once", work, shards, then=embed, keep=entry)
        fit_examples(settings, join(parts), classes).save(target)

    return entry.file(write)


def load_model(ctx: Context, path: str | Path) -> Recognizer:
    """The model saved at `path`, on this run's device, and with the extractor that this run names."""
    from recognition.model import Recognizer

    return Recognizer.load(path, ctx.device, ctx.settings.recognizer.own_extractor())


def features(ctx: Context, path: Path, settings: RecognizerSettings) -> dict[str, np.ndarray]:
    """The features of all the frames at `path`. Recognisers that use the same block share it."""
    from recognition.features.extraction import Extractor, describe, join, known_constellations, own_features
    from recognition.training import CHUNK_FRAMES, chunks

    frames, own = Dataset(path), settings.own_extractor()
    settings, constellations = settings.spelled_out(frames.has_baseband), known_constellations(frames.classes)
    network = (settings.stages, _network(ctx, path, settings))
    # Views come first: the first missing entry keeps the chunks, so its key must hold the network too.
    makers = dict.fromkeys(settings.views, network) | dict.fromkeys(settings.numbers, constellations)
    entries = {name: ctx.cache.entry("features", features, path, name, by) for name, by in makers.items()}
    missing = [name for name, entry in entries.items() if not entry.is_ready()]

    @cache
    def computed() -> dict[str, np.ndarray]:
        """All that is missing, in one pass: workers draw the images while this process runs the network."""
        extractor = Extractor(settings, constellations, _weights(ctx, path, settings), ctx.device)
        work = partial(_chunk, partial(describe, missing, constellations), path, CHUNK_FRAMES)
        starts = range(0, len(frames), CHUNK_FRAMES)
        spread = len(starts) >= _FEWEST_SPREAD_CHUNKS and missing != ["cumulants"]
        title = f"Features ({', '.join(missing).replace('_', ' ')})"
        embed, keep = partial(_embed, ctx, extractor), entries[missing[0]]
        return join(ctx.map(title, work, starts, then=embed, keep=keep, parallel=spread))

    blocks = {
        name: entry.value(partial(lambda name: computed()[name], name)) for name, entry in entries.items()
    }
    if own:
        parts = chunks(frames, partial(ctx.progress, "Your features"))
        entry = ctx.cache.entry("features", features, path, own)
        blocks[OWN_BLOCK] = entry.value(lambda: np.concatenate([own_features(own, part) for part in parts]))
    return blocks


def _embed(ctx: Context, extractor: Extractor, described: Features) -> Features:
    """The network gets half the cores. With more, its threads wait for the workers that draw its images."""
    if described.keys().isdisjoint(extractor.settings.views):  # no need to load torch
        return described
    from recognition.resnet import torch_threads

    with torch_threads(max(1, ctx.workers // 2)):
        return extractor.embed(described)


def _chunk(extract: Callable[[list[Any]], Any], path: Path, size: int, start: int) -> Any:
    return extract(_opened(path, path.stat().st_mtime_ns).observations(start, start + size))


@lru_cache(maxsize=1)
def _opened(path: Path, _stamp: int) -> Dataset:
    return Dataset(path)


def _network(ctx: Context, path: Path | None, settings: RecognizerSettings) -> object:
    """What determines the network's weights and arithmetic."""
    if not settings.views:
        return None
    start = Path(settings.weights).expanduser() if settings.weights else None
    tuning = (path, settings.views, settings.stages, settings.finetune_steps, ctx.settings.seed)
    return start, ctx.device, tuning if settings.finetune_steps else None


def _weights(ctx: Context, path: Path, settings: RecognizerSettings) -> dict[str, np.ndarray]:
    from recognition.training import finetuning, pretrained

    if not settings.finetune_steps:
        return pretrained(settings)
    entry = ctx.cache.entry("finetuned", _weights, _network(ctx, path, settings))

    def compute() -> dict[str, np.ndarray]:
        from recognition.finetune import best_weights

        with ctx.progress("Fine-tuning", total=settings.finetune_steps) as bar:
            for state in finetuning(path, settings, ctx.settings.seed, ctx.device, entry.load("checkpoint")):
                entry.save("checkpoint", state)
                bar.update(int(state["step"]) - bar.n)
        return best_weights(state)

    return entry.value(compute)
