"""The tables of `stage=classify`, for the terminal, the page and the CSV."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pipelines.results import Link, Preview, Section, Table, csv_bytes, shown

Item = dict[str, Any]
"""An item of `classification.json`, or of its `signals`."""

FINDINGS = ("modulation", "confidence", "symbol_rate", "carrier_offset", "snr_db")
CSV_COLUMNS = (
    *(
        "file",
        *FINDINGS,
        "symbol_rate_hz",
        "carrier_offset_hz",
        "error",
        "signal",
        "bandwidth",
        "bandwidth_hz",
    ),
    *("start", "stop", "start_s", "stop_s", "frequency_hz", "runner_up", "runner_up_confidence", "reason"),
)
HEADINGS = ("file", "modulation", "confidence", "symbol rate", "carrier", "bandwidth", "SNR", "time", "notes")
LEAST_RUNNER_UP = 0.05
"""The probability from which the runner-up is worth a note."""
MOST_PRINTED_SKIPS = 30


def signals_csv(items: Sequence[Item]) -> bytes:
    """A row for each signal, and one for a file that has none."""
    rows = []
    for item in items:
        signals = enumerate(item["signals"], 1)
        rows += [{"file": item["file"], "signal": number, **signal} for number, signal in signals] or [item]
    return csv_bytes(CSV_COLUMNS, [[row.get(key) for key in CSV_COLUMNS] for row in rows])


def preview_name(number: int) -> str:
    """That of the file with this number."""
    return f"recording_{number}"


def section(
    names: Sequence[str],
    items: Sequence[Item],
    skipped: Sequence[tuple[str, str]],
    previews: Sequence[Preview],
) -> Section:
    """The results for the `items`, whose files are shown as `names`. `skipped` has names and reasons."""
    rows, errors = [], [item["error"] for item in items if "error" in item]
    for number, (name, item) in enumerate(zip(names, items, strict=True), 1):
        rows += [] if "error" in item else _rows(Link(name, preview_name(number)), item)
    caption = "Signals, strongest first. The SNR is over the whole sampled band."
    if any(item["signals"] and not item["sample_rate_hz"] for item in items):
        caption += " Numbers with no unit go by the sample; give read.sample_rate_hz for hertz and seconds."
    tables = [Table(caption, HEADINGS, rows, printed=True)]
    if errors:
        tables.append(
            Table("Files that could not be read.", ("cause",), [[error] for error in errors], printed=True)
        )
    if skipped:
        few = len(skipped) <= MOST_PRINTED_SKIPS
        tables.append(
            Table("Files that were skipped.", ("file", "reason"), skipped, printed=few, folded=not few)
        )
    counts = Counter(signal["modulation"] for item in items for signal in item["signals"])
    kinds = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())
    read = len(items) - len(errors)
    found = f"Classified {read:,} of {len(items):,} files, and found {kinds or 'no signal'}."
    if len(items) == 1 and counts:
        found = f"{names[0]} holds {'; '.join(map(_in_words, items[0]['signals']))}."
    findings = [
        found,
        *([f"Skipped {len(skipped):,} more, each for a reason that is listed."] if skipped else []),
    ]
    return Section(
        "Recordings",
        [*findings, *(["The list is in skipped.csv."] if skipped else [])],
        findings=findings,
        tables=tables,
        previews=previews,
        metrics={"files": read, "signals": counts.total()},
        error=f"{len(errors)} of {len(items)} files could not be read. The first: {errors[0]}"
        if errors
        else "",
    )


def _in_words(signal: Item) -> str:
    rate, carrier, *_ = _measures(signal)
    where = f" at {carrier}{f', {rate}' if rate else ''}" if "start_s" in signal else ""
    return f"{signal['modulation']} ({shown(signal['confidence'], '.0%')}){where}"


def _rows(file: Link, item: Item) -> list[list[object]]:
    """A row for each signal, of which the first has the file's own notes."""
    if not item["signals"]:
        return [
            [file, item["modulation"], shown(item["confidence"], ".0%"), *[""] * 5, "; ".join(item["notes"])]
        ]
    rows: list[list[object]] = []
    for number, signal in enumerate(item["signals"], 1):
        notes = [signal["reason"]] if signal["reason"] else []
        if signal["runner_up_confidence"] >= LEAST_RUNNER_UP:
            notes.append(f"or {signal['runner_up']}, {shown(signal['runner_up_confidence'], '.0%')}")
        if len(signal["bursts"]) > 1:
            notes.append(f"{len(signal['bursts']):,} bursts")
        answer = Link(signal["modulation"], f"{file.target}-{number}"), shown(signal["confidence"], ".0%")
        rows.append([file, *answer, *_measures(signal), "; ".join(notes if rows else notes + item["notes"])])
    return rows


def _measures(signal: Item) -> list[str]:
    """The symbol rate, carrier, bandwidth, SNR and time, in hertz and seconds if the rate is known."""
    snr = "" if signal["snr_db"] is None else f"{signal['snr_db']:z.1f} dB"
    if "start_s" not in signal:
        rate = f"1/{1 / signal['symbol_rate']:.5g}" if signal["symbol_rate"] else ""
        time = f"{signal['start']:,} to {signal['stop']:,}"
        return [rate, f"{signal['carrier_offset']:+z.5f}", f"{signal['bandwidth']:.3g}", snr, time]
    rate = f"{_figures(signal['symbol_rate_hz'], 5)} Bd" if signal["symbol_rate"] else ""
    offset_hz = signal["carrier_offset_hz"]
    carrier = f"{'+' if offset_hz > 0 else ''}{_figures(offset_hz, 5)} Hz"
    if "frequency_hz" in signal:
        carrier = f"{signal['frequency_hz'] / 1e6:,.6f} MHz"
    time = f"{_figures(signal['start_s'], 4)} to {_figures(signal['stop_s'], 4)} s"
    return [rate, carrier, f"{_figures(signal['bandwidth_hz'], 3)} Hz", snr, time]


def _figures(value: float, count: int) -> str:
    """`value` to so many significant figures, with no exponent for the sizes of radio."""
    return f"{float(f'{value:.{count}g}'):,.12g}"
