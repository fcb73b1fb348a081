"""The `eta` setting as the two arrays that the planner's reward takes."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.context import Context
from pipelines.settings import MEASURED_ETAS
from signals.errors import CyclopathError, require

MAX_FILE_BYTES = 10**8


def eta_curve(ctx: Context) -> tuple[np.ndarray, np.ndarray]:
    """Rising SNRs in dB, and eta at each. A single point stands for a constant."""
    setting = ctx.settings.eta
    if not isinstance(setting, str):
        return np.zeros(1), np.array([setting])
    if setting not in MEASURED_ETAS:
        return read_curve(Path(setting))
    if not ctx.settings.measures_eta:
        return np.zeros(1), np.ones(1)
    from pipelines.stages.recognize import recognition

    measured = recognition(ctx)
    return _curve(measured if setting == "curve" else {"eta": measured["eta"]})


def check(ctx: Context) -> None:
    """Refuse a bad file, or a recognition that cannot run."""
    if ctx.settings.measures_eta:
        from pipelines.stages import recognize

        recognize.check(ctx)
    else:
        eta_curve(ctx)


def read_curve(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The curve in a `recognition.json`."""
    wrong = f'{path} holds no eta curve; give a recognition.json, with "eta_by_snr": {{"-14": 0.5, ...}}'
    require(path.is_file() and path.stat().st_size <= MAX_FILE_BYTES, wrong)
    try:
        snr_db, eta = _curve(json.loads(path.read_bytes()))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError) as error:
        raise CyclopathError(wrong) from error
    require(np.isfinite(snr_db).all() and (np.diff(snr_db) > 0).all(), f"{path}: give each SNR once, in dB")
    require(
        ((eta >= 0) & (eta <= 1)).all(), f"{path} has an eta outside 0 to 1; give shares, not percentages"
    )
    return snr_db, eta


def _curve(recognition: Any) -> tuple[np.ndarray, np.ndarray]:
    """Where the SNRs are unknown, as in some users' data, the one eta holds at all of them."""
    by_snr = recognition.get("eta_by_snr") or {0: recognition["eta"]}
    snr_db, eta = zip(*sorted((float(snr), float(value)) for snr, value in by_snr.items()), strict=True)
    return np.array(snr_db), np.array(eta)
