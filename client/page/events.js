// The list of events, newest first.

import { answers } from "./draw.js";

const MOST_EVENTS = 60;
const list = document.querySelector("#events");
const template = document.querySelector("#event").content.firstElementChild;
const seconds = (value) => (value < 90 ? `${value.toFixed(1)} s` : `${Math.round(value / 60)} min`);

const SENTENCES = {
  cross: ({ name, direction }) => `Crossed ${name} (${direction})`,
  enter: ({ name }) => `Entered ${name}`,
  leave: ({ name, duration }) => `Left ${name} after ${seconds(duration)}`,
  dwell: ({ name, duration }) => `In ${name} for ${seconds(duration)}`,
  track_start: () => "Appeared",
  track_end: ({ duration, heading }) => `Seen for ${seconds(duration)}${heading === "still" ? "" : `, going ${heading}`}`,
  camera_down: ({ reason }) => `Down: ${reason}`,
  camera_up: () => "Connected",
  recording_down: ({ reason }) => `Not recording: ${reason}`,
  recording_up: () => "Recording",
};

/** Fits the part around a box, which is in fractions of the picture, to the canvas. */
function crop(canvas, picture, [left, top, right, bottom]) {
  const width = picture.displayWidth ?? picture.videoWidth ?? picture.width;
  const height = picture.displayHeight ?? picture.videoHeight ?? picture.height;
  const zoom = canvas.width / Math.max((right - left) * width, (bottom - top) * height);
  const [x, y] = [(left + right) * width, (top + bottom) * height].map((sum) => (canvas.width - sum * zoom) / 2);
  canvas.getContext("2d").drawImage(picture, x, y, width * zoom, height * zoom);
}

/**
 * @param {import("./camera.js").Camera} camera
 * @param {CanvasImageSource | null} picture of the result's frame, or of one soon after
 * @param {(object: object) => boolean} wanted
 */
export function addEvents(camera, result, picture, wanted) {
  for (const event of result.events ?? []) {
    const object = result.objects.find((each) => event.track && each.track === event.track);
    const item = template.cloneNode(true);
    const canvas = item.querySelector("canvas");
    const [title, sentence, origin] = item.querySelector("div").children;
    const facts = answers((event.kind === "track_end" ? event : object) ?? {});
    title.textContent = event.track ? [`${event.label} #${event.track}`, ...facts].join(" · ") : camera.name;
    sentence.textContent = SENTENCES[event.kind]?.(event) ?? event.reason ?? event.kind;
    origin.textContent = `${new Date(result.utc).toLocaleTimeString()} · ${camera.name}`;
    item.subject = { label: event.label, score: event.score ?? object?.score };
    item.hidden = !wanted(item.subject);
    const record = result.events.find((each) => each.picture && each.track === event.track);
    if (record) {
      const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${record.picture.jpeg}` });
      image.onload = () => crop(canvas, image, [0, 0, 1, 1]);
    } else if (picture) {
      crop(canvas, picture, object?.box.map((value, i) => value / (i % 2 ? result.height : result.width)) ?? [0, 0, 1, 1]);
    }
    list.prepend(item);
  }
  while (list.children.length > MOST_EVENTS) list.lastChild.remove();
}

/** @param {(object: object) => boolean} wanted */
export function filterEvents(wanted) {
  for (const item of list.children) item.hidden = !wanted(item.subject);
}
