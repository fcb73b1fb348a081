"""ResNet18 as a feature extractor: its forward pass, written for speed at inference."""

from functools import cached_property
from itertools import accumulate, pairwise, product

import numpy as np
import torch
from torch.nn import functional

from recognition.weights import WIDTHS, Weights, convolutions, count_stages, load_weights
from signals.errors import require

STAGES = tuple(slice(*ends) for ends in pairwise(accumulate(WIDTHS, initial=0)))
"""Each stage's columns in the features. The last are the 512 that ResNet18's own classifier reads."""

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_BATCH = 128


class ResNet:
    """Frozen ResNet18.

    Args:
        weights: From `load_weights` or from fine-tuning; by default the ImageNet ones. Only the stages
            that they hold are run (see `first_stages`).
        device: A torch device, or `auto` for CUDA where there is one.
        exact: Keep float32 even on a CPU with bfloat16, which is faster and moves features by about 1%.
    """

    def __init__(self, weights: Weights | None = None, device: str = "auto", exact: bool = False) -> None:
        weights = load_weights() if weights is None else weights
        self.stages = count_stages(weights)
        self.device = pick_device(device)
        self.dtype = torch.bfloat16 if has_bfloat16(self.device) and not exact else torch.float32
        self._layers = {
            name: _Convolution(*_fold(weights, name, norm), stride, self.device, self.dtype)
            for name, (norm, _, stride) in convolutions(self.stages).items()
        }

    @torch.inference_mode()
    def features(self, images: np.ndarray) -> np.ndarray:
        """Each stage's output, averaged: uint8 `(n, 3, height, width)` to float32 `(n, 960)`.

        Fewer stages give fewer columns.
        """
        require_images("images", images)
        features = np.empty((len(images), sum(WIDTHS[: self.stages])), np.float32)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
            for start in range(0, len(images), _BATCH):
                batch = standardise(images[start : start + _BATCH], self.device).to(self.dtype)
                features[start : start + _BATCH] = self._forward(batch).cpu().numpy()
        return features

    def _forward(self, x: torch.Tensor) -> torch.Tensor:
        layers, pooled = self._layers, []
        x = _max_pool(layers["conv1"](x))
        for stage in range(1, self.stages + 1):
            for block in (f"layer{stage}.0", f"layer{stage}.1"):
                narrow = layers.get(f"{block}.downsample.0")
                shortcut = narrow(x, relu=False) if narrow else x
                x = layers[f"{block}.conv2"](layers[f"{block}.conv1"](x), shortcut)
            pooled.append(x.mean((2, 3), dtype=torch.float32))
        return torch.cat(pooled, dim=1)


class _Convolution:
    """relu(convolution(x) + shortcut). On x86 it is one oneDNN call, with weights packed beforehand."""

    def __init__(
        self, weight: torch.Tensor, bias: torch.Tensor, stride: int, device: torch.device, dtype: torch.dtype
    ) -> None:
        self.weight = weight.to(device, dtype, memory_format=torch.channels_last)
        self.bias = bias.to(device, dtype)
        self.stride, self.padding = [stride] * 2, [weight.shape[-1] // 2] * 2
        self.packed: dict[torch.Size, torch.Tensor] = {}
        self.fused = (
            device.type == "cpu"
            and torch.backends.mkldnn.is_available()
            and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        )

    def __call__(
        self, x: torch.Tensor, shortcut: torch.Tensor | None = None, relu: bool = True
    ) -> torch.Tensor:
        onednn, geometry = torch.ops.mkldnn, (self.padding, self.stride, [1, 1], 1)
        is_tiny = self.fused and x.shape[2:] == (2, 2) and self.stride[0] == 1
        if is_tiny or not self.fused:
            if is_tiny:
                flat = onednn._linear_pointwise(
                    x.permute(0, 2, 3, 1).flatten(1), *self._dense, "none", [], ""
                )
                y = flat.view(len(x), 2, 2, -1).permute(0, 3, 1, 2)
            else:
                y = functional.conv2d(x, self.weight, self.bias, self.stride, self.padding)
            y = y if shortcut is None else y.add_(shortcut)
            return y.relu_() if relu else y
        if x.shape not in self.packed:
            self.packed[x.shape] = onednn._reorder_convolution_weight(self.weight, *geometry, x.shape)
        arguments = (self.packed[x.shape], self.bias, *geometry)
        if shortcut is None:
            return onednn._convolution_pointwise(x, *arguments, "relu" if relu else "none", [], "")
        return onednn._convolution_pointwise_.binary(shortcut, x, *arguments, "add", 1.0, "relu", [], "")

    @cached_property
    def _dense(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The convolution of a 2 x 2 map as a matrix and a bias. Five of its nine taps meet only padding."""
        pixels = list(product(range(2), repeat=2))
        rows = [torch.cat([self.weight[..., 1 + k - i, 1 + m - j] for k, m in pixels], 1) for i, j in pixels]
        return torch.ops.mkldnn._reorder_linear_weight(torch.cat(rows), _BATCH), self.bias.repeat(4)


def _max_pool(x: torch.Tensor) -> torch.Tensor:
    """ResNet's 3 x 3 pooling with stride 2, of values that are not negative.

    Their bits compare as integers do, which is several times faster than comparing bfloat16.
    """
    bits = x.permute(0, 2, 3, 1).view(torch.int16 if x.dtype == torch.bfloat16 else x.dtype)
    for axis in (1, 2):
        lines = bits.movedim(axis, 0)
        pooled, odd = lines[::2].clone(), lines[1::2]
        pooled[: len(odd)].clamp_(min=odd)
        pooled[1:].clamp_(min=odd[: len(pooled) - 1])
        bits = pooled.movedim(0, axis)
    return bits.contiguous().view(x.dtype).permute(0, 3, 1, 2)


def _fold(weights: Weights, convolution: str, norm: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The weight and bias of one convolution that does the work of a convolution and its batch norm."""
    scale = weights[f"{norm}.weight"] / np.sqrt(weights[f"{norm}.running_var"] + np.float32(1e-5))
    weight = weights[f"{convolution}.weight"] * scale[:, None, None, None]
    bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
    return torch.from_numpy(weight), torch.from_numpy(bias)


def standardise(images: np.ndarray, device: torch.device) -> torch.Tensor:
    """uint8 `(n, 3, height, width)` as float32 on ImageNet's scale, channels last in memory."""
    mean, std = torch.tensor((_IMAGENET_MEAN, _IMAGENET_STD), device=device)[..., None, None] * 255
    pixels = torch.tensor(np.ascontiguousarray(images), device=device).float()
    return pixels.sub_(mean).div_(std).contiguous(memory_format=torch.channels_last)


def require_images(name: str, images: np.ndarray) -> None:
    """Refuse anything but uint8 `(n, 3, height, width)`."""
    require(
        images.dtype == np.uint8 and images.ndim == 4 and images.shape[1] == 3 and min(images.shape[2:]) > 0,
        f"{name} are {images.dtype} {images.shape}; give uint8 (n, 3, height, width)",
    )


def pick_device(name: str) -> torch.device:
    """The torch device called `name`; `auto` is CUDA where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    require(
        not name.startswith("cuda") or torch.cuda.is_available(),
        f"device is {name!r}, but torch finds no GPU; set device=cpu",
    )
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """Whether `device` is a CPU with bfloat16 instructions. Others emulate them, slower than float32."""
    return (
        device.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.cpu._is_avx512_bf16_supported()
    )
