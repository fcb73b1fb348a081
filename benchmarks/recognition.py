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
    from recognition.weights import first_stages, load_weights

    weights, whole = load_weights(), torchvision.models.resnet18().eval()
    whole.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()}, strict=False)

    @torch.inference_mode()
    def eager(images: np.ndarray, stages: int) -> np.ndarray:
        model = torch.nn.Sequential(*list(whole.children())[: 4 + stages], whole.avgpool, torch.nn.Flatten())
        batches = standardise(images, torch.device("cpu")).contiguous().split(64)
        return torch.cat([model(batch) for batch in batches]).numpy()

    for count, pixels, stages in ((256, 64, 4), (1024, 32, 2), (1, 32, 2)):
        images = np.random.default_rng(0).integers(256, size=(count, 3, pixels, pixels), dtype=np.uint8)
        network = ResNet(first_stages(weights, stages), "cpu")
        ours, theirs = partial(network.features, images), partial(eager, images, stages)
        expected = theirs()
        error = np.linalg.norm(ours()[:, STAGES[stages - 1]] - expected) / np.linalg.norm(expected)
        seconds, baseline = median_seconds(ours, theirs)
        yield Row(
            f"ResNet18 features, {stages} stages, {count:,} of {pixels} px",
            seconds,
            "eager float32 torchvision",
            baseline,
            "2.5\N{MULTIPLICATION SIGN} with bfloat16" * (count > 1),
            f"{str(network.dtype).removeprefix('torch.')}, {error:.1%} apart",
        )


def bench_ceiling() -> Iterator[Row]:
    from recognition.ceiling import ceiling_by_snr

    for name, settings in (("paper", PAPER), ("varied", VARIED)):
        yield Row(f"`ceiling_by_snr`, `signals={name}`", median_seconds(partial(ceiling_by_snr, settings))[0])
