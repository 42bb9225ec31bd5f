// Drawing a line or a zone on the enlarged camera, which gives its YAML.

const [hint, finish, dialog] = ["#hint", "#finish", "#yaml"].map((id) => document.querySelector(id));
let camera = null;

/** @param {import("./camera.js").Camera} chosen */
export function startSketch(chosen, isZone) {
  stopSketch();
  camera = chosen;
  camera.sketch = { points: [], isZone };
  hint.textContent = isZone ? "Click each corner" : "Click both ends";
  document.body.classList.add("drawing");
}

export function stopSketch() {
  if (camera) camera.sketch = null;
  camera?.paint();
  camera = null;
  hint.textContent = "";
  finish.hidden = true;
  document.body.classList.remove("drawing");
}

/** @param {MouseEvent} event */
export function addPoint(event) {
  if (!camera) return;
  const { points, isZone } = camera.sketch;
  const point = camera.locate(event);
  if (String(point) !== String(points.at(-1))) points.push(point);
  camera.paint();
  finish.hidden = !isZone || points.length < 3;
  if (!isZone && points.length === 2) showYaml();
}

function showYaml() {
  const { points, isZone } = camera.sketch;
  const kind = isZone ? "zone" : "line";
  const source = /^[a-z][\w-]*$/i.test(camera.stream) ? camera.stream : JSON.stringify(camera.stream);
  const list = points.map((point) => `[${point.join(", ")}]`).join(", ");
  dialog.querySelector("pre").textContent = `sources:\n  ${source}:\n    ${kind}s:\n      my_${kind}: [${list}]\n`;
  dialog.showModal();
}

finish.onclick = showYaml;
dialog.onclose = stopSketch;
// Over plain HTTP there is no navigator.clipboard.
dialog.querySelector("[type=button]").onclick = () => {
  getSelection().selectAllChildren(dialog.querySelector("pre"));
  document.execCommand("copy");
};
