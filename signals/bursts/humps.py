"""What stands out of the spectrum: it is cut into humps where it falls to the noise or into a deep valley."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import grey_closing, uniform_filter1d

from signals.bursts.gating import runs
from signals.bursts.spectra import LINE_CELLS, NOISE_KURTOSIS, TAILS, Band, Stretch, chance_ratio, spectrogram
from signals.receiver.lines import kurtosis

CELLS = (16, 8192)  # of a spectrum: from that of the shortest record to that of a whole window
DYNAMIC_RANGE = 1e-3  # the weakest signal sought, against the strongest: 25 dB, and 5 dB to spare
FLOOR_QUANTILE = 0.08  # so much of the band must be free of signals for the noise floor to show
LEAST_RISE = 1.5  # of a hump over the floor: a signal 3 dB under the noise. A receiver's own ripple is less.
DEEP_VALLEY = 10.0  # parts two humps; only an echo of over half the amplitude cuts so deep into one signal
SHALLOW_VALLEY = 3.0  # parts them too, if it comes as near to the floor
SHELF_RIPPLE = 1.3  # noise behind a receiver's filter is flat to about 1 dB either way
SHELF_SHARE = 1 / 3  # so much of it must lie free; no signal's skirt is flat for as long
LINE_SHARE = 0.8  # of what stands on it; if so much lies in five cells, that is a line
WIDE_SHELF = 0.33  # cycles a sample; a shelf so wide is the passband of the recording's own receiver
SPECKLE = 48  # samples; the dips in the spectrum of a burst of over twice as many are narrower than 1 / this
MOST_HUMPS = 96  # bounds the time that a comb of lines takes
CELLS_PER_ROOT, LEAST_WINDOWS = 4, 16  # cells for each root of the length, as long as so many windows fit
SMOOTHED_CELLS = 3  # each cell is averaged over so many, so only one in so many is independent
AVERAGES_A_FRAME = 1.5  # independent ones that this gives, as neighbouring cells and frames overlap
HUMP_WIDTHS = (1, 9, 27)  # cells over which a rise is tested: a line, a narrow hump and a faint wide one
POOLED_FRAMES = 4  # from one time scale, on which a burst is sought, to the next
BROAD_PARTS = 16  # the spectrum is opened where such a part of it is lowest
FLOOR_DEVIATIONS = 1.4  # by which the normal distribution's `FLOOR_QUANTILE` lies under its mean


@dataclass(frozen=True)
class Hump:
    """A `band` with its `power` above the noise density `floor`. Its `core` holds 90% of that power."""

    band: Band
    core: Band
    floor: float
    power: float
    is_line: bool


class Spectrum:
    """The density of a stretch: its mean, or more in the cells where a brief burst surely reaches more."""

    def __init__(self, stretch: Stretch) -> None:
        self.stretch = stretch
        # Resolution and averaging both grow with the length, from 32 frames for the shortest.
        wanted = min(CELLS_PER_ROOT * np.sqrt(len(stretch)), len(stretch) / LEAST_WINDOWS)
        self.size = 2 ** int(np.log2(np.clip(wanted, *CELLS)))
        frames = uniform_filter1d(spectrogram(stretch.samples, self.size), SMOOTHED_CELLS, mode="wrap")
        self.averages = AVERAGES_A_FRAME * len(frames)
        self.mean, flashes = frames.mean(axis=0).astype(float), list[np.ndarray]()
        # One frame of many cells shows a faint, wide burst. It is capped, lest a strong one spill over.
        cells = max(self.size // SPECKLE, SMOOTHED_CELLS**2)
        wide = uniform_filter1d(frames, cells, mode="wrap")
        highest = wide.max(axis=0) / chance_ratio(cells / SMOOTHED_CELLS)
        wide = np.minimum(highest * (highest > wide.mean(axis=0)), 2 * self.mean)
        while len(frames) >= POOLED_FRAMES**2:
            whole = len(frames) // POOLED_FRAMES * POOLED_FRAMES
            frames = frames[:whole].reshape(-1, POOLED_FRAMES, self.size).mean(axis=1)
            flashes.append(frames.max(axis=0) / chance_ratio(POOLED_FRAMES ** (len(flashes) + 1)))
        self.density = np.max([self.mean, *flashes], axis=0)
        # A burst of a few frames has no average, and its spectrum is full of dips that are no valleys.
        brief = self.density * (self.density > np.max([self.mean, *flashes[1:]], axis=0))
        self.density = np.max([self.density, wide, grey_closing(brief, cells, mode="wrap")], axis=0)

    def cells(self, band: Band) -> np.ndarray:
        """The numbers of the cells in `band`, rising. They may run past either end."""
        return round(band.low * self.size) + np.arange(max(round(band.width * self.size), 1))

    def level(self, band: Band) -> np.ndarray:
        return self.density.take(self.cells(band), mode="wrap")

    def whole(self) -> Band:
        """The whole band of a complex signal, opened at +-0.5 unless a signal lies across that."""
        broad = uniform_filter1d(self.mean, max(self.size // BROAD_PARTS, SMOOTHED_CELLS), mode="wrap")
        is_crossed = broad[self.size // 2] > SHALLOW_VALLEY * broad.min()
        low = int(broad.argmin()) / self.size - 1 if is_crossed else -0.5
        return Band(low, low + 1)

    def floor(self, band: Band) -> float:
        """The noise density, from the lowest cells. By chance those lie under it, which is allowed for."""
        level = self.mean.take(self.cells(band), mode="wrap")
        floor = np.quantile(level, FLOOR_QUANTILE) / (1 - FLOOR_DEVIATIONS / np.sqrt(self.averages))
        return float(max(floor, DYNAMIC_RANGE**2 * level.mean(), 1e-20))

    def humps(self, within: Band, floor: float) -> list[Hump]:
        """The humps `within` a band, strongest first."""
        level = np.maximum(self.level(within), floor / 2)
        floors, edges = (
            np.full(len(level), floor),
            (self.cells(within)[0] + np.arange(len(level) + 1) - 0.5) / self.size,
        )
        for start, stop in runs(self._raised(level / floors)):
            floors[start:stop] = self._shelf(level[start:stop], Band(edges[start], edges[stop])) or floor
        raised, humps = self._raised(level / floors), []
        depths = np.where(level < SHALLOW_VALLEY * floors, SHALLOW_VALLEY, DEEP_VALLEY)
        raised[_valleys(level.tolist(), (level * depths).tolist())] = False
        for start, stop in runs(raised):
            sums = np.cumsum(np.maximum(level - floors, 0)[start:stop]) / self.size
            first, last = start + np.searchsorted(sums, sums[-1] * TAILS)
            if level[start:stop].mean() > floors[first] * self._by_chance(stop - start):
                band, core = Band(edges[start], edges[stop]), Band(edges[first], edges[last + 1])
                humps.append(Hump(band, core, floors[first], sums[-1], last - first < LINE_CELLS))
        humps.sort(key=lambda hump: -hump.power)
        return [hump for hump in humps[:MOST_HUMPS] if hump.power > DYNAMIC_RANGE * humps[0].power]

    def _by_chance(self, cells: int) -> float:
        return max(chance_ratio(self.averages * max(cells / SMOOTHED_CELLS, 1)), LEAST_RISE)

    def _raised(self, ratio: np.ndarray) -> np.ndarray:
        """The cells whose `ratio` to the floor is beyond chance, alone or with their neighbours."""
        # Without the cap, a strong signal would spill over its edges.
        capped = np.minimum(ratio, LEAST_RISE * self._by_chance(1))
        return np.any(
            [uniform_filter1d(capped, cells) > self._by_chance(cells) for cells in HUMP_WIDTHS], axis=0
        )

    def _shelf(self, level: np.ndarray, band: Band) -> float | None:
        """The density of flat noise that fills `band`, if signals stand on it."""
        ranked, ripple = np.sort(level), max(SHELF_RIPPLE, 1 + 2 / np.sqrt(self.averages))
        shelf = ranked[
            np.argmax(np.searchsorted(ranked, ranked * ripple) - np.searchsorted(ranked, ranked / ripple))
        ]
        flat, above = np.abs(np.log(level / shelf)) < np.log(ripple), level > 2 * ripple * shelf
        left, right = (np.count_nonzero(side) for side in np.split(flat, [level.argmax()]))
        if flat.mean() < SHELF_SHARE or not above.any() or min(left, right) < LINE_CELLS:
            return None
        is_line = ranked[-LINE_CELLS:].sum() > LINE_SHARE * level[above].sum()
        if is_line and flat.sum() < WIDE_SHELF * self.size:  # rather a signal's carrier, or a tone within it
            return None
        cut = self.stretch.excerpt(band, 2)
        standing = above.take(((cut.offsets / band.width + 0.5) * len(level)).astype(int), mode="clip")
        return float(shelf) if abs(kurtosis(cut.samples(~standing)) - 2) < 2 - NOISE_KURTOSIS else None


def _valleys(level: list[float], rim: list[float]) -> list[int]:
    """The lowest cell of each dip in `level` whose both sides rise above that cell's `rim`."""
    valleys, peak, lowest = [], level[0], 0
    for at, value in enumerate(level):
        is_valley = min(peak, value) > rim[lowest]
        valleys += [lowest] if is_valley else []
        if is_valley or value > peak:
            peak, lowest = value, at
        elif value < level[lowest]:
            lowest = at
    return valleys
