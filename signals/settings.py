"""What the generator makes. The defaults are `signals=paper`; `VARIED` is `signals=varied`."""

from dataclasses import dataclass

from signals.errors import require, require_choice, require_range
from signals.modulations import MODULATIONS

MIN_FRAME_SAMPLES = 128
MAX_FRAME_SAMPLES = 2**20
MIN_SYMBOLS = 16


@dataclass(frozen=True)
class SignalSettings:
    """The conditions of generated frames. A pair is a range, from which each frame draws uniformly.

    Attributes:
        classes: Names from `MODULATIONS`.
        frame_samples: Complex samples in a frame.
        snr_db: Signal power over noise power in the whole sampled band.
        samples_per_symbol: Need not be whole.
        roll_off: Of the root-raised-cosine pulse.
        rectangular_share: The share of frames with rectangular pulses instead.
        carrier_offset: The largest offset either way, in cycles a sample.
        carrier_drift: The largest change of the carrier over a frame, as a share of the symbol rate.
        gain_db: The largest gain either way, of signal and noise together.
        ask_depth: 1 is on-off keying; at 0.5 the low level is half of the high one.
        phase_noise_deg: The standard deviation of the carrier's random walk over one symbol.
        iq_gain_db: The largest gain imbalance between I and Q, either way.
        iq_phase_deg: The largest error of the right angle between I and Q, either way.
        multipath: The largest relative amplitude of each of two echoes, up to two symbols late.
    """

    classes: tuple[str, ...] = tuple(MODULATIONS)
    frame_samples: int = 16384
    snr_db: tuple[float, ...] = tuple(float(snr) for snr in range(-14, 11, 2))
    samples_per_symbol: tuple[float, float] = (16.0, 16.0)
    roll_off: tuple[float, float] = (0.35, 0.35)
    rectangular_share: float = 0.0
    carrier_offset: float = 0.0
    carrier_drift: float = 0.0
    gain_db: float = 0.0
    ask_depth: tuple[float, float] = (1.0, 1.0)
    phase_noise_deg: float = 0.0
    iq_gain_db: float = 0.0
    iq_phase_deg: float = 0.0
    multipath: float = 0.0

    def __post_init__(self) -> None:
        for name in self.classes:
            require_choice("signals.classes", name, MODULATIONS)
        for snr_db in self.snr_db:
            require_range("signals.snr_db", snr_db, -40, 80)
        for key, fewest in (("classes", 2), ("snr_db", 1)):
            values = list(getattr(self, key))
            require(
                len(set(values)) == len(values) >= fewest,
                f"signals.{key} is {values}; list at least {fewest}, each once",
            )
        require_range("signals.frame_samples", self.frame_samples, MIN_FRAME_SAMPLES, MAX_FRAME_SAMPLES)
        for key, low, high in (
            ("samples_per_symbol", 2, self.frame_samples / MIN_SYMBOLS),
            ("roll_off", 0.05, 1),
            ("ask_depth", 0.1, 1),
        ):
            pair = getattr(self, key)
            require(
                len(pair) == 2 and not pair[0] > pair[1],
                f"signals.{key} is {list(pair)}; give [lowest,highest]",
            )
            for value in pair:
                require_range(f"signals.{key}", value, low, high)
        for key, high in (
            ("rectangular_share", 1),
            ("carrier_offset", 0.5),
            ("carrier_drift", 0.05),
            ("gain_db", 100),
            ("phase_noise_deg", 10),
            ("iq_gain_db", 6),
            ("iq_phase_deg", 30),
            ("multipath", 0.7),
        ):
            require_range(f"signals.{key}", getattr(self, key), 0, high)

    @property
    def mean_samples_per_symbol(self) -> float:
        """The middle of the range; Es/N0 is the SNR plus 10 log10 of the samples a symbol."""
        return sum(self.samples_per_symbol) / 2


PAPER = SignalSettings()
VARIED = SignalSettings(
    samples_per_symbol=(4.0, 32.0),
    roll_off=(0.2, 0.5),
    rectangular_share=0.25,
    carrier_offset=0.1,
    carrier_drift=0.001,
    gain_db=20.0,
    ask_depth=(0.5, 1.0),
)


@dataclass(frozen=True)
class DataSettings:
    """How much to generate and what to store.

    Attributes:
        train_frames: For each class and SNR, as are `validation_frames` and `test_frames`.
        store_iq: Whether the raw samples are stored too.
    """

    train_frames: int = 80
    validation_frames: int = 20
    test_frames: int = 100
    store_iq: bool = False

    def __post_init__(self) -> None:
        for key in ("train_frames", "validation_frames", "test_frames"):
            require_range(f"data.{key}", getattr(self, key), 1, 10**6)
