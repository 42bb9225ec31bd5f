"""Fovea beside DL Streamer, in frames of video per CPU second. The exit code is 1 if a target is missed.

    ./dev exec python tests/bench/peer.py [every|adaptive|economy|untuned|cameras ...] [--work DIR]

It needs DL Streamer's elements on GST_PLUGIN_PATH. Times are of whole processes on four streams, which write JSON.
The systems take turns, and Fovea's cache is warm. Quality is from one pass of the clip.
"""

import argparse
import json
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import peer_cameras
from peer_cameras import FPS
from peer_cases import Bench, frame_count, ours, theirs, video
from peer_quality import first_sight, hota, read_visits, share_kept
from peer_report import BASELINE, Table, chart
from systems import CPUS, has_dl_streamer
from views import DATA, DETECTOR, MODELS, ROOT

from support.cameras import Processes
from support.tools import fovea

YOLOV5, UNTUNED_MODEL = MODELS / "yolov5n_fp16.onnx", MODELS / "yolov8n_int8.onnx"
# Fovea was tuned on the first.
SEEDS = (0, 7)
STOCK, OPTIMISED, BY_HAND = "Fovea, stock model", "Fovea, optimised model", "DL Streamer, INT8 by hand"
ADAPTIVE, ECONOMY = "Fovea adaptive", "Fovea economy"
ADAPTIVE_STOCK = f"{ADAPTIVE}, stock model"
TRACKER = "gvatrack tracking-type=short-term-imageless !"


def average_precision(model):
    labels = ["--coco", DATA / "coco/instances.json", "--images", DATA / "coco/images"]
    return 100 * json.loads(fovea("eval", "--model", model, *labels, "--json").stdout)["AP"]


def agreement(reference, found):
    shares = {"kept": share_kept(reference, found), "confirmed": share_kept(found, reference)}
    known = [f"{share:.1%} {what}" for what, share in shares.items() if not math.isnan(share)]
    return ", ".join(known) or "no confident boxes"


def every(bench):
    table, losses = Table("Every frame", OPTIMISED, 2.2), []
    for model in (DETECTOR, YOLOV5):
        float_ap = average_precision(model)
        for clip in (video("pedestrians-1080p.h264"), video("motorway.mp4")):
            optimised = bench.optimised(model, clip)
            systems = {BASELINE: theirs(bench.readable(model), decisive=True)}
            if model == DETECTOR:
                systems[BY_HAND] = theirs(bench.by_hand(model, clip))
            systems |= {STOCK: ours(model), OPTIMISED: ours(optimised, decisive=True)}
            rates, found = bench.race(systems, bench.shortened(clip))
            ap = average_precision(optimised)
            losses.append(float_ap - ap)
            quality = {
                BASELINE: f"Of Fovea's stock boxes, {agreement(found[STOCK], found[BASELINE])}",
                STOCK: f"AP {float_ap:.1f}",
                OPTIMISED: f"AP {ap:.1f}; {agreement(found[STOCK], found[OPTIMISED])}",
            }
            if BY_HAND in found:
                quality[BY_HAND] = agreement(found[BASELINE], found[BY_HAND])
            table.add(f"{clip.name}, {model.stem}", rates, quality)
    least = min(table.ratios[OPTIMISED])
    table.check("none under 1.9 times", f"{least:.2f}", least >= 1.9)
    table.check("AP within 0.7 of float", f"{max(losses):.2f} lost at most", max(losses) <= 0.7)
    return table


def adaptive(bench):
    table = Table("Adaptive, fixed cameras", ADAPTIVE, 4)
    for whole in (video("motorway.mp4"), video("car-detection.mp4"), video("vtest.avi")):
        clip, models = bench.shortened(whole), {ADAPTIVE_STOCK: DETECTOR, ADAPTIVE: bench.optimised(DETECTOR, whole)}
        systems = {BASELINE: theirs(DETECTOR, decisive=True)}
        for interval in (2, 3):
            skipping = theirs(DETECTOR, options=f"inference-interval={interval}", after=TRACKER)
            systems[f"{BASELINE}, one frame in {interval}"] = skipping
        gating = {"before": "gvamotiondetect !", "options": "inference-region=roi-list", "after": TRACKER}
        systems[f"{BASELINE}, motion gating"] = theirs(DETECTOR, **gating)
        systems |= {name: ours(model, "--effort adaptive", name == ADAPTIVE) for name, model in models.items()}
        rates, found = bench.race(systems, clip)
        full = {name: bench.look(ours(model, "--effort full --track"), clip)[0] for name, model in models.items()}
        shortcuts = [name for name in systems if name != BASELINE]
        if whole.name == "vtest.avi":
            score = partial(hota, truth=DATA / "mot/PETS09-S2L1", rows=bench.scratch / "rows.txt")
            tracked = bench.look(theirs(DETECTOR, after="gvatrack tracking-type=zero-term !"), clip)[0]
            scores = {name: (score(found[name]), score(full.get(name, tracked))) for name in shortcuts}
            quality = {name: f"HOTA {got:.1f}; {wanted:.1f} on every frame" for name, (got, wanted) in scores.items()}
            loss = scores[ADAPTIVE][1] - scores[ADAPTIVE][0]
            table.check(f"HOTA within 1.5 of full on {whole.name}", f"{loss:.1f} lost", loss <= 1.5)
        else:
            quality = {name: agreement(full.get(name, found[BASELINE]), found[name]) for name in shortcuts}
            kept = share_kept(full[ADAPTIVE], found[ADAPTIVE])
            table.check(f"95% of the confident boxes of full on {whole.name}", f"{kept:.1%}", kept >= 0.95)
        table.add(f"{whole.name}, {DETECTOR.stem}", rates, quality)
    return table


def quiet_model(bench):
    """The quiet clips show too little to calibrate on. They are made from this busy one."""
    return bench.optimised(DETECTOR, video("vtest.avi"))


def quiet_part(bench, clip):
    return bench.head(clip, 200)


def economy(bench):
    table, model = Table("Economy, a quiet site", ECONOMY, 10), quiet_model(bench)
    table.notes += [
        "DL Streamer is timed on the first 8 s of each clip, which are quiet and so the cheapest to decode.",
        "",
        "| Clip | Visit | Length | Full finds it | Economy finds it | Its first box, after that of full |",
        "|---|---|---|---|---|---|",
    ]
    for seed in SEEDS:
        clips, truth = bench.quiet_site(seed)
        for rate, whole in clips.items():
            clip, name = bench.shortened(whole), f"Seed {seed}, {rate.upper()}"
            systems = {BASELINE: theirs(DETECTOR, decisive=True), ECONOMY: ours(model, "--effort economy", True)}
            rates, found = bench.race(systems, clip, {BASELINE: quiet_part(bench, clip)})
            full = bench.look(ours(model, "--effort full --track"), clip)[0]
            visits, missed = [visit for visit in read_visits(truth) if max(visit) < len(full)], []
            for number, visit in enumerate(visits, 1):
                wanted, got = sights = first_sight(visit, full), first_sight(visit, found[ECONOMY])
                seconds, answers = len(visit) / FPS, " | ".join("no" if at is None else "yes" for at in sights)
                late = "" if None in sights else f"{(got - wanted) / FPS:.2f} s"
                table.notes.append(f"| {name} | {number} | {seconds:.1f} s | {answers} | {late} |")
                if got is None:
                    missed.append(seconds)
            count = f"{len(visits) - len(missed)} of {len(visits)} visits"
            table.add(f"{name}, {DETECTOR.stem}", rates, {ECONOMY: count})
            if rate == "vbr":
                table.check(f"every visit on {whole.name}", count, bool(visits) and not missed)
            else:
                table.check(
                    f"every visit of 2 s or more on {whole.name}", count, bool(visits) and max(missed, default=0) < 2
                )
    return table


def untuned(bench):
    table, full = Table("Clips and a model that nothing was tuned on"), "Fovea, every frame"
    table.notes.append(
        f"Fovea has {DETECTOR.stem} optimised. {UNTUNED_MODEL.stem} is quantised already and runs as it is,"
    )
    table.notes.append("on the first 60 frames only, since it is slow in both systems.")
    for model in (DETECTOR, UNTUNED_MODEL):
        for whole in (video("dashcam.mp4"), video("desk-1080p.mp4")):
            own, part = (bench.optimised(model, whole), whole) if model == DETECTOR else (model, bench.head(whole, 60))
            clip = bench.shortened(part)
            systems = {BASELINE: theirs(model), full: ours(own), ADAPTIVE: ours(own, "--effort adaptive")}
            rates, found = bench.race(systems, clip)
            tracked = bench.look(ours(own, "--effort full --track"), clip)[0]
            quality = {
                BASELINE: f"Of Fovea's boxes, {agreement(found[full], found[BASELINE])}",
                ADAPTIVE: agreement(tracked, found[ADAPTIVE]),
            }
            table.add(f"{whole.name}, {model.stem}", rates, quality)
    return table


def cameras(bench):
    model, clip = quiet_model(bench), bench.quiet_site(SEEDS[0])[0]["vbr"]
    starts = {BASELINE: (partial(peer_cameras.start_dl_streamer, DETECTOR), theirs(DETECTOR), quiet_part(bench, clip))}
    for effort in ("full", "adaptive", "economy"):
        part = quiet_part(bench, clip) if effort == "full" else bench.head(clip, 1000)
        start = partial(peer_cameras.start_fovea, model, effort)
        starts[f"Fovea {effort}"] = start, ours(model, f"--effort {effort}"), part
    print(f"\n### Live cameras\n\nThey show {clip.name}. MediaMTX and the senders share the {CPUS} CPUs.\n")
    print(f"| System | Cameras held at {FPS} fps | Not held |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, Processes() as processes:
        uris = peer_cameras.publish(processes, Path(scratch), clip, frame_count(clip))
        for name, (start, system, part) in starts.items():
            guess = peer_cameras.estimate(bench.race({name: system}, bench.shortened(part))[0][name])
            holds = partial(peer_cameras.holds, start, uris=uris, folder=Path(scratch), seconds=bench.seconds)
            print("| {} | {} | {} |".format(name, *peer_cameras.largest(holds, guess)), flush=True)


def main():
    sections = {section.__name__: section for section in (every, adaptive, economy, untuned, cameras)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", choices=sections, help="all, if none is named")
    parser.add_argument("--work", type=Path, help="keeps the generated clips and the optimised models between runs")
    parser.add_argument("--seconds", type=float, default=8, help="the CPU time of a run, and the length of a trial")
    parser.add_argument("--rounds", type=int, default=2, help="of the runs that a target rests on")
    parser.add_argument("--frames", type=int, help="use only this many of each clip, to try the benchmark out")
    parser.add_argument("--chart", type=Path, help="docs/speed.svg, if no section is named and the clips are whole")
    options = parser.parse_args()
    if not has_dl_streamer():
        return 2

    tables = []
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch, "work")).absolute()
        work.mkdir(parents=True, exist_ok=True)
        bench = Bench(work, Path(scratch), options.seconds, options.rounds, options.frames)
        for name in options.sections or sections:
            if table := sections[name](bench):
                table.finish()
                tables.append(table)

    print("\nKept is the share of the confident boxes of the same system on every frame (or in float) that a run has.")
    print("Confirmed is the share of the run's own confident boxes that the other has.\n")
    for case, why in bench.refusals.items():
        print(f"The stock model stands in for the optimised one with {case}. {why}\n")
    checks = [check for table in tables for check in table.checks]
    if checks:
        print("| Target | Measured | |\n|---|---|---|")
    for what, figure, met in checks:
        print(f"| {what} | {figure} | {'met' if met else '**missed**'} |")
    if tables and (options.chart or not (options.sections or options.frames)):
        (options.chart or ROOT / "docs/speed.svg").write_text(chart(tables))
    return 0 if all(met for *_, met in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
