"""ResNet18 features and the ceiling."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Row, median_seconds
from signals.settings import PAPER, VARIED


def bench_resnet() -> Iterator[Row]:
    import torch
    import torchvision

    from recognition.resnet import STAGES, ResNet, standardise
    from recognition.weights import load_weights

    weights = load_weights()
    ours, eager = ResNet(weights, "cpu"), torchvision.models.resnet18().eval()
    eager.fc = torch.nn.Identity()
    eager.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})

    @torch.inference_mode()
    def theirs(images: np.ndarray) -> np.ndarray:
        batches = standardise(images, ours.device).contiguous().split(64)
        return torch.cat([eager(batch) for batch in batches]).numpy()

    for count in (1, 256):
        images = np.random.default_rng(0).integers(256, size=(count, 3, 64, 64), dtype=np.uint8)
        expected = theirs(images)
        error = np.linalg.norm(ours.features(images)[:, STAGES[-1]] - expected) / np.linalg.norm(expected)
        seconds, baseline = median_seconds(partial(ours.features, images), partial(theirs, images))
        precision = str(ours.dtype).removeprefix("torch.")
        yield Row(
            f"ResNet18 features, {count} of 64 px",
            seconds,
            "eager float32 torchvision",
            baseline,
            "2.5\N{MULTIPLICATION SIGN} with bfloat16" * (count > 1),
            f"{precision}, {error:.1%} apart",
        )


def bench_ceiling() -> Iterator[Row]:
    from recognition.ceiling import ceiling_by_snr

    for name, settings in (("paper", PAPER), ("varied", VARIED)):
        yield Row(f"`ceiling_by_snr`, `signals={name}`", median_seconds(partial(ceiling_by_snr, settings))[0])
