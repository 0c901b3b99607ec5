"""The tables of time and memory. Each yields a header and then its rows."""

from . import common
from .load import CASES


def speeds(result="speed"):
    return (common.load_result(result) or {}).get("pipelines", {})


def speed(result="speed"):
    yield "Pipeline", "Batch size", "Words a second", "One sentence, ms", "Load, s", "MB on disk"
    for name, row in speeds(result).items():
        others = (f"{row[key]:.1f}" for key in ("sentence_ms", "load_seconds", "megabytes"))
        yield name, row["batch_size"], f"{row['one_thread']:,.0f}", *others


def ceiling():
    yield "Microseconds a word", "In all", "Tokenising", "Arithmetic", "Share of the ceiling"
    for name, row in speeds().items():
        if "arithmetic_us" in row:
            parts = 1e6 / row["one_thread"], row["tokenising_us"], row["arithmetic_us"]
            yield name, *(f"{part:.1f}" for part in parts), f"{sum(parts[1:]) / parts[0]:.0%}"


def kernels():
    yield "Microseconds a word", "600 sentences", "One sentence"
    for name, row in (common.load_result("kernels") or {}).get("microseconds_a_word", {}).items():
        yield name, *(f"{value:.1f}" for value in row.values())


def extras_speed():
    yield "EWT pipeline", "Words a second", "Against flat"
    rates = (common.load_result("extras-speed") or {}).get("words_per_second", {})
    for name, rate in rates.items():
        yield name, f"{rate:,.0f}", f"{rate / rates['flat']:.0%}"


def recording():
    yield "Seconds with recording", "without", "Cost"
    if row := common.load_result("recording"):
        on, off = row["seconds_on"], row["seconds_off"]
        yield f"{on:.3f}", f"{off:.3f}", f"{on / off - 1:.1%}"


def tag_workers():
    yield "Engine", "Workers", "Seconds", "of which start-up", "Words a second after it"
    for row in (common.load_result("tag-workers") or {}).get("runs", []):
        seconds = (f"{row[key]:.1f}" for key in ("seconds", "startup_seconds"))
        yield row["engine"], row["workers"], *seconds, f"{row['words_per_second']:,}"


def load():
    yield "Case", "Seconds", "Peak MB"
    rows = (common.load_result("load") or {}).get("cases", {})
    for case, row in ((case, rows[case]) for case in CASES if case in rows):
        yield f"`{case}`", f"{row['seconds']:.1f}", row["peak_mb"]


TABLES = (speed, ceiling, kernels, extras_speed, recording, tag_workers, load)
