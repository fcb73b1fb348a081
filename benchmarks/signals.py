"""Cyclic spectra, the generator and blind observation."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

import signals
from benchmarks.harness import Row, median_seconds


def torch_fam(x: np.ndarray, channels: int = 64, conjugate: bool = False) -> np.ndarray:
    """A plain vectorised FAM over every channel pair, with the values of `cyclic_spectrum`.

    `len(x)` is a power of two. The constants are cached, so that only the FFTs and products are timed.
    """
    import torch

    hop, width = channels // 4, len(x) // channels
    window, to_baseband, first, second, bins, droop = _torch_constants(len(x), channels, conjugate)
    blocks = torch.from_numpy(x).unfold(0, channels, hop)
    outputs = (torch.fft.fft(blocks * window, 2 * channels) * to_baseband).T
    outputs = torch.nn.functional.pad(outputs, (2, 1)).contiguous()
    others = outputs if conjugate else outputs.conj().resolve_conj()
    tiles = torch.fft.fft(outputs[first] * others[second])[..., bins] * (droop / len(blocks))
    return tiles.flatten(1)[:, width // 2 : width // 2 + len(x)].numpy()


@cache
def _torch_constants(samples: int, channels: int, conjugate: bool) -> tuple:
    import torch

    window = torch.hann_window(channels, dtype=torch.float64)
    window /= window.norm()
    starts, channel = torch.arange(0, samples - channels + 1, channels // 4), torch.arange(2 * channels)
    to_baseband = torch.exp(-1j * torch.pi * (starts.outer(channel) % (2 * channels)).double() / channels)
    twice_f, tile = torch.arange(-channels, channels, 2)[:, None], torch.arange(channels + 1) - channels // 2
    first, second = tile + twice_f, tile - twice_f if conjugate else twice_f - tile
    bins = torch.arange(samples // channels) - samples // channels // 2
    lags = torch.arange(channels).double() - channels // 2
    droop = 1 / (torch.cos(2 * torch.pi * bins.outer(lags) / samples) @ window**2)
    pairs = first % (2 * channels), second % (2 * channels)
    return window.float(), to_baseband.to(torch.complex64), *pairs, bins, droop.float()


def _samples(count: int, samples_per_symbol: float = 16) -> np.ndarray:
    settings = signals.SignalSettings(frame_samples=count, samples_per_symbol=(samples_per_symbol,) * 2)
    return signals.generate_frame("QPSK", 10, np.random.default_rng(0), settings).samples


def bench_cyclic_spectrum() -> Iterator[Row]:
    for count, conjugate in ((16384, False), (16384, True), (1024, False), (262144, False)):
        x = _samples(count)
        ours = partial(signals.cyclic_spectrum, x, 64, conjugate)
        theirs = partial(torch_fam, x, 64, conjugate)
        np.testing.assert_allclose(ours().values, theirs(), atol=1e-4)
        seconds, baseline = median_seconds(ours, theirs)
        work = f"`cyclic_spectrum`, {'conjugate' if conjugate else 'plain'}, {count:,} samples, 64 channels"
        yield Row(work, seconds, "torch FAM", baseline, "5\N{MULTIPLICATION SIGN}" * (count == 16384))


def bench_generate_frame() -> Iterator[Row]:
    import komm
    import sdr

    rng = np.random.default_rng(0)
    modem = sdr.PSK(4, sps=16, pulse_shape="srrc", span=32, alpha=0.35)
    points, pulse = komm.PSKConstellation(4), komm.RaisedCosinePulse(0.35).root()
    taps, channel = pulse.taps(16, span=(-16, 16)), komm.GaussianChannel(0.1, rng=rng)

    def with_sdr(count: int) -> np.ndarray:
        return sdr.awgn(modem.modulate(rng.integers(4, size=count // 16)), noise=0.1)

    def with_komm(count: int) -> np.ndarray:
        symbols = points.indices_to_symbols(rng.integers(4, size=count // 16))
        return channel.transmit(np.convolve(komm.sampling_rate_expand(symbols, 16), taps))

    for count in (1024, 16384, 2**20):
        ours = partial(signals.generate_frame, "QPSK", 10, rng, signals.SignalSettings(frame_samples=count))
        seconds, *peers = median_seconds(ours, partial(with_sdr, count), partial(with_komm, count))
        baseline, name = min(zip(peers, ("sdr", "komm"), strict=True))
        yield Row(
            f"`generate_frame`, {count:,} samples", seconds, f"{name} (faster of sdr and komm)", baseline
        )


def bench_observe() -> Iterator[Row]:
    from signals.cyclic import cyclic_images

    yield Row("`cyclic_images`, 4,096 samples", median_seconds(partial(cyclic_images, _samples(4096, 4)))[0])
    for count in (1024, 16384, 2**20):
        yield Row(
            f"`observe`, {count:,} samples", median_seconds(partial(signals.observe, _samples(count)))[0]
        )
