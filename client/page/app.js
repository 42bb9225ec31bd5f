// The page: the grid of cameras, the filters and the summary.

import { Camera } from "./camera.js";
import { addEvents, filterEvents } from "./events.js";
import { follow } from "./feed.js";
import { addPoint, startSketch, stopSketch } from "./sketch.js";

const FORGET_MS = 120000;
const MOST_CLASSES = 100;
const $ = (selector) => document.querySelector(selector);

/** @type {Map<string, Camera>} */
const cameras = new Map();
/** Whether each class is shown. @type {Map<string, boolean>} */
const classes = new Map();
let chosen = null;
let connected = false;
let beat = { malformed: 0, silent: "" };

const wanted = ({ label, score = 1 }) => classes.get(label) !== false && 100 * score >= $("#score").valueAsNumber;

function applyFilters() {
  filterEvents(wanted);
  for (const camera of cameras.values()) camera.paint();
}

function addClass(label) {
  if (classes.has(label) || classes.size >= MOST_CLASSES) return;
  const button = Object.assign(document.createElement("button"), { textContent: label });
  const set = (shown) => {
    classes.set(label, shown);
    button.setAttribute("aria-pressed", shown);
  };
  button.onclick = () => (set(!classes.get(label)), applyFilters());
  set(true);
  $("#classes").append(button);
}

function onResult(camera, result, picture) {
  const regions = (result.maps ?? []).flatMap((map) => map.regions).filter((region) => region.class_id > 0);
  for (const { label } of [...result.objects, ...regions]) addClass(label);
  addEvents(camera, result, picture, wanted);
}

/** @param {Camera | null} camera */
function enlarge(camera) {
  stopSketch();
  chosen = camera ?? (cameras.size === 1 ? cameras.values().next().value : null);
  for (const each of cameras.values()) each.element.classList.toggle("chosen", each === chosen);
  $("#grid").classList.toggle("enlarged", chosen !== null);
  $("#tools").hidden = chosen === null;
  $("#back").hidden = cameras.size === 1;
}

// As many columns as make the pictures largest.
function arrange() {
  const { width, height } = $("main").getBoundingClientRect();
  const tile = (columns) => Math.min(width / columns, ((height / Math.ceil(cameras.size / columns) - 40) * 16) / 9);
  const choices = [1, 2, 3, 4, 5, 6, 7, 8];
  $("#grid").style.setProperty("--columns", choices.reduce((best, each) => (tile(each) > tile(best) ? each : best)));
  $("#grid").style.setProperty("--phone-columns", cameras.size > 4 ? 2 : 1);
  $("#empty").hidden = cameras.size > 0;
}

function addCamera(key, { stream, machine }) {
  const camera = new Camera(stream, machine, { wanted, onResult });
  cameras.set(key, camera);
  camera.element.onclick = (event) => (camera === chosen ? addPoint(event) : enlarge(camera));
  camera.element.onkeydown = (event) => event.key === "Enter" && enlarge(camera);
  const order = [...cameras.values()].sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
  $("#grid").insertBefore(camera.element, order[order.indexOf(camera) + 1]?.element ?? null);
  if (cameras.size <= 2) enlarge(null);
  arrange();
  return camera;
}

function refresh() {
  for (const [key, camera] of cameras) {
    if (!connected || camera.silence < FORGET_MS) continue;
    camera.reset();
    camera.element.remove();
    cameras.delete(key);
    enlarge(camera === chosen ? null : chosen);
    arrange();
  }
  const live = [...cameras.values()].filter((camera) => camera.refresh() === "up").length;
  const malformed = beat.malformed > 0 ? ` · ${beat.malformed} malformed messages dropped` : "";
  const flaws = malformed + (beat.silent && ` · nothing from ${beat.silent}: it is away, or the keys differ`);
  const count = `${live} of ${cameras.size} camera${cameras.size === 1 ? "" : "s"} live${flaws}`;
  $("#summary").textContent = connected ? count : "Reconnecting";
  document.body.classList.toggle("offline", !connected);
}

$("#score").oninput = ({ target }) => {
  $("#filters output").textContent = target.valueAsNumber > 0 ? `${target.value}%` : "any";
  applyFilters();
};
$("#back").onclick = () => enlarge(null);
$("#draw-line").onclick = () => startSketch(chosen, false);
$("#draw-zone").onclick = () => startSketch(chosen, true);
addEventListener("keydown", ({ key }) => key === "Escape" && !$("dialog[open]") && enlarge(null));
addEventListener("resize", arrange);
setInterval(refresh, 500);

follow({
  onMessage(header, body) {
    if (header.type === "beat") return void (beat = header);
    const key = JSON.stringify([header.machine, header.stream]);
    (cameras.get(key) ?? addCamera(key, header)).take(header, body);
  },
  onChange(isConnected) {
    connected = isConnected;
    if (connected) for (const camera of cameras.values()) camera.reset();
    refresh();
  },
  askToken() {
    $("#login").showModal();
    return new Promise((resolve) => ($("#login").onclose = () => resolve($("#login input").value)));
  },
});
