// Decodes one camera's H.264 in a video element that is never shown, and says which packet each picture came from.
// Media Source Extensions work over plain HTTP, where browsers withhold the decoders of WebCodecs.

import { TICKS, fragment, header, join, splitUnits } from "./mp4.js";

const Source = window.MediaSource ?? window.ManagedMediaSource;
const START = 10 * TICKS; // room for pictures that are shown before their keyframe
const MOST_WAITING = 1200;
const KEPT_SECONDS = 30;

/** @typedef {{number: number, time: number, key: boolean, width: number, height: number}} Packet */

export class Player {
  #video = Object.assign(document.createElement("video"), { muted: true, playsInline: true, disableRemotePlayback: true });
  #onPicture;
  #header = null;
  #buffer = null;
  #waiting = [];
  #numbers = new Map(); // of the packets, by when they are shown
  #keys = []; // when they are shown
  #next = -1;
  #offset = 0;
  #latest = START;
  #decoded = START;
  #step = TICKS / 25;
  #lastTime = 0;
  #gaps = 0; // that the step is known from
  /** Why it cannot play; empty if it can. */
  trouble = "";

  /** @param {(picture: CanvasImageSource, number: number | undefined, aspect: number) => void} onPicture closes it */
  constructor(onPicture) {
    this.#onPicture = onPicture;
    this.#video.onerror = () => this.reset();
    const shown = (_now, { mediaTime }) => {
      this.#video.requestVideoFrameCallback(shown);
      this.#show(mediaTime);
    };
    this.#video.requestVideoFrameCallback?.(shown);
  }

  /** It starts again at the next keyframe. */
  reset() {
    this.#header = this.#buffer = null;
    this.#waiting = [];
    this.#numbers.clear();
    this.#next = -1;
    URL.revokeObjectURL(this.#video.src);
    this.#video.removeAttribute("src");
    this.#video.load();
  }

  /**
   * @param {Packet} packet
   * @param {Uint8Array} bytes
   */
  push(packet, bytes) {
    if (this.#waiting.length > MOST_WAITING) this.reset();
    if (packet.number < this.#next || (!packet.key && packet.number !== this.#next)) return;
    const units = splitUnits(bytes);
    if (packet.key) this.#open(header(units, packet.width, packet.height));
    if (!this.#header) return;
    const follows = packet.number === this.#next;
    this.#next = packet.number + 1;
    this.#waiting.push(fragment(units, this.#schedule(packet, follows)));
    this.#append();
  }

  #open(wanted) {
    if (!wanted || String(wanted.bytes) === String(this.#header?.bytes)) return;
    const canPlay = Source?.isTypeSupported(wanted.type) && this.#video.requestVideoFrameCallback;
    this.trouble = canPlay ? "" : "This browser cannot play the camera's H.264";
    this.reset();
    if (!canPlay) return;
    this.#header = wanted;
    this.#waiting = [wanted.bytes];
    this.#keys = [];
    this.#gaps = 0;
    this.#latest = this.#decoded = START;
    const source = new Source();
    source.onsourceopen = () => {
      source.onsourceopen = null;
      this.#buffer = source.addSourceBuffer(wanted.type);
      this.#buffer.onupdateend = () => (this.#keepUp(), this.#append());
      this.#append();
    };
    this.#video.src = URL.createObjectURL(source);
  }

  // The player's own timeline has no gaps: an outage is cut out at the keyframe after it. Times of decoding, which
  // packets lack, follow at an even pace.
  #schedule({ number, time, key }, follows) {
    const ticks = Math.round(time * TICKS);
    const gap = Math.abs(ticks - this.#lastTime);
    this.#lastTime = ticks;
    if (follows && gap > 0 && this.#gaps++ < 8) this.#step = this.#gaps === 1 ? gap : Math.min(gap, this.#step);
    else if (follows && gap > 0) this.#step += (Math.min(gap, 2 * this.#step) - this.#step) * (gap < this.#step ? 0.5 : 0.05);
    const step = Math.max(90, Math.round(this.#step));
    const lead = ticks + this.#offset - this.#latest;
    if (key && (!follows || lead <= 0 || lead > 8 * step)) this.#offset = this.#latest + step - ticks;
    const shown = Math.max(0, ticks + this.#offset);
    const decoded = this.#decoded;
    const duration = Math.round(Math.min(Math.max(step + (shown - decoded) / 8, step / 2), 2 * step));
    this.#decoded += duration;
    this.#latest = Math.max(this.#latest, shown);
    this.#numbers.set(shown, number);
    if (this.#numbers.size > MOST_WAITING) this.#numbers.delete(this.#numbers.keys().next().value);
    if (key) this.#keys.push(shown / TICKS);
    return { sequence: number, decoded, shown, duration, key };
  }

  #append() {
    if (!this.#buffer || this.#buffer.updating) return;
    try {
      const old = this.#keys.findLastIndex((time) => time < this.#video.currentTime - 2);
      if (old > 0 && this.#keys[old] - this.#keys[0] > KEPT_SECONDS) {
        this.#keys.splice(0, old);
        this.#buffer.remove(0, this.#keys[0] - 0.001);
      } else if (this.#waiting.length > 0) {
        this.#buffer.appendBuffer(join(this.#waiting.splice(0)));
      }
    } catch {
      this.reset();
    }
  }

  // A little lag is played off, and much is jumped over.
  #keepUp() {
    const video = this.#video;
    const ranges = video.buffered;
    if (ranges.length === 0) return;
    const [start, end] = [ranges.start(ranges.length - 1), ranges.end(ranges.length - 1)];
    const step = this.#step / TICKS;
    const lag = end - video.currentTime;
    const isStranded = video.currentTime < start - 0.001;
    if (isStranded || (!video.seeking && lag > 2 + 6 * step && this.#keys.at(-1) > video.currentTime + 1)) {
      video.currentTime = Math.max(start + 0.001, end - 1.5 * step);
    }
    video.playbackRate = Math.min(8, Math.max(1, 1 + Math.round(8 * (lag - 2 * step)) / 2));
    if (video.paused) video.play().catch(() => {});
  }

  // The element may have moved on since the callback's time was taken. A VideoFrame is one picture with its own time.
  #show(mediaTime) {
    if (this.#video.readyState < HTMLMediaElement.HAVE_CURRENT_DATA) return;
    const frame = window.VideoFrame ? new VideoFrame(this.#video) : null;
    const ticks = Math.round((frame ? frame.timestamp / 1e6 : mediaTime) * TICKS);
    const number = this.#numbers.get(ticks) ?? this.#numbers.get(ticks - 1) ?? this.#numbers.get(ticks + 1);
    this.#onPicture(frame ?? this.#video, number, this.#video.videoWidth / this.#video.videoHeight);
  }
}
