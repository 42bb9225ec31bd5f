// One tile of the grid. A picture is shown only together with its own result.

import { Painter } from "./draw.js";
import { Player } from "./player.js";

const MOST_RESULTS = 300;
const TRAIL_SECONDS = 2;
const SILENCE_MS = 4000;
const LATEST_EVENT_MS = 2000; // after that, events are listed without a picture
const NOTICES = { connecting: "Connecting", down: "The camera is down", ended: "The stream has ended", silent: "No signal" };

export class Camera {
  element = document.querySelector("#camera").content.firstElementChild.cloneNode(true);
  /** Where the picture lies on the canvas. */
  #area = { x: 0, y: 0, width: 1, height: 1 };
  #canvas = this.element.querySelector("canvas");
  #player = new Player((...shown) => this.#show(...shown));
  #results = new Map(); // by the number of their packets
  #trails = new Map();
  #origin = "";
  #heard = 0;
  #status = { state: "connecting" };
  #isDecoding = false;
  #shown = null; // picture, result and aspect
  #hooks;
  /** A line or zone that is being drawn: `{points, isZone}`. */
  sketch = null;

  /**
   * @param {string} stream
   * @param {string} machine empty if there is only one
   * @param {object} hooks
   * @param {(object: object) => boolean} hooks.wanted
   * @param {(camera: Camera, result: object, picture: CanvasImageSource | null) => void} hooks.onResult
   */
  constructor(stream, machine, hooks) {
    this.stream = stream;
    this.name = machine ? `${stream} · ${machine.replace("tcp://", "")}` : stream;
    this.#hooks = hooks;
    this.element.querySelector(".name").textContent = this.name;
    new ResizeObserver(([{ contentRect }]) => ((this.size = contentRect), this.paint())).observe(this.#canvas);
  }

  /** Forgets all that is under way. */
  reset() {
    this.#player.reset();
    this.#settle(Infinity);
    this.#trails.clear();
  }

  /** @param {Uint8Array} body */
  take(header, body) {
    if (header.origin !== this.#origin) {
      this.reset();
      this.#status = { state: "up", fps: 0, delay: 0, dropped: 0 };
    }
    this.#origin = header.origin;
    this.#heard = performance.now();
    if (header.type === "status") this.#status = header;
    if (header.type === "status" && header.state !== "up") this.#settle(Infinity);
    if (header.type === "video") this.#player.push(header, body);
    if (header.type === "jpeg") this.#decodeJpeg(header.number, body);
    if (header.type !== "result") return;
    const result = JSON.parse(new TextDecoder().decode(body));
    if (header.packet < 0) return this.#hooks.onResult(this, result, null);
    this.#results.set(header.packet, Object.assign(result, { came: performance.now() }));
    if (this.#results.size > MOST_RESULTS) this.#settle(this.#results.values().next().value.frame + 1);
  }

  /** Brings the caption up to date, and returns the state. */
  refresh() {
    for (const result of this.#results.values()) {
      if (performance.now() - result.came > LATEST_EVENT_MS) this.#report(result, null);
    }
    const { reason, fps, delay, dropped } = this.#status;
    const isSilent = performance.now() - this.#heard > SILENCE_MS && this.#status.state !== "ended";
    const state = (this.element.dataset.state = isSilent ? "silent" : this.#status.state);
    const waiting = this.#canvas.dataset.frame ? "" : "Waiting for a picture";
    const notice = state === "up" ? this.#player.trouble || waiting : (NOTICES[state] ?? state);
    this.element.querySelector(".notice").textContent = state === "down" ? `${notice}: ${reason}` : notice;
    this.element.querySelector(".figures").textContent =
      state === "up" ? `${fps.toFixed(0)} fps · ${Math.round(1000 * delay)} ms · ${dropped} dropped` : "";
    return state;
  }

  /** Milliseconds since its last message. */
  get silence() {
    return performance.now() - this.#heard;
  }

  /**
   * The point under the pointer, in fractions of the frame.
   * @param {MouseEvent} event
   */
  locate({ clientX, clientY }) {
    const page = this.#canvas.getBoundingClientRect();
    const { x, y, width, height } = this.#area;
    const zoom = this.#canvas.width / page.width;
    const fractions = [((clientX - page.x) * zoom - x) / width, ((clientY - page.y) * zoom - y) / height];
    return fractions.map((value) => Number(Math.min(1, Math.max(0, value)).toFixed(3)));
  }

  async #decodeJpeg(number, bytes) {
    if (this.#isDecoding) return;
    this.#isDecoding = true;
    const picture = await createImageBitmap(new Blob([bytes])).catch(() => null);
    this.#isDecoding = false;
    if (picture) this.#show(picture, number, picture.width / picture.height);
  }

  // Results before this frame will never be shown, but their events count.
  #settle(frame, picture = null) {
    for (const [number, result] of this.#results) {
      if (result.frame >= frame) break;
      this.#results.delete(number);
      this.#follow(result);
      this.#report(result, picture);
    }
  }

  #report(result, picture) {
    if (!result.isReported) this.#hooks.onResult(this, result, picture);
    result.isReported = true;
  }

  #follow({ objects, time, width, height }) {
    for (const { track, box } of objects.filter((each) => each.track)) {
      const step = { x: (box[0] + box[2]) / 2 / width, y: box[3] / height, time };
      this.#trails.set(track, [...(this.#trails.get(track) ?? []).filter((old) => time - old.time < TRAIL_SECONDS), step]);
    }
    for (const [track, trail] of this.#trails) {
      if (Math.abs(time - trail.at(-1).time) > TRAIL_SECONDS) this.#trails.delete(track);
    }
  }

  #show(picture, number, aspect) {
    const result = this.#results.get(number);
    if (!result) return picture.close?.();
    this.#settle(result.frame + 1, picture);
    this.#shown?.picture.close?.();
    this.#shown = { picture, result, aspect };
    this.paint();
  }

  /** Draws the latest picture with its result. */
  paint() {
    if (!this.#shown) return;
    const { picture, result, aspect } = this.#shown;
    const canvas = this.#canvas;
    const [width, height] = [this.size?.width, this.size?.height].map((side) => Math.round(side * devicePixelRatio));
    if (!(width > 0 && height > 0)) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    if (this.aspect !== aspect) this.element.style.setProperty("--aspect", (this.aspect = aspect));
    const across = Math.round(Math.min(width, height * aspect));
    const down = Math.round(across / aspect);
    this.#area = { x: (width - across) >> 1, y: (height - down) >> 1, width: across, height: down };

    const pen = canvas.getContext("2d", { alpha: false });
    pen.resetTransform();
    pen.clearRect(0, 0, width, height);
    pen.translate(this.#area.x, this.#area.y);
    pen.drawImage(picture, 0, 0, across, down);
    const painter = new Painter(pen, across, down, devicePixelRatio);
    painter.result(result, this.#trails, this.#hooks.wanted);
    if (this.sketch) painter.outline(this.sketch.points.flat(), this.sketch.isZone, "", "#ffb84d");
    if (!canvas.dataset.frame) queueMicrotask(() => this.refresh());
    canvas.dataset.frame = result.frame;
  }
}
