// Draws a result on a canvas, over its picture.

const PALETTE = ["#38d9a9", "#ffb84d", "#6ab0ff", "#ff7d9c", "#bef264", "#c49bff", "#5ee0f0", "#ff9466", "#fae05a", "#f096e6"];
const INK = "#0c0e14";
const WHITE = "#f5f5f5";
const LEAST_POINT_SCORE = 0.3;
const scratch = document.createElement("canvas");

const colourOf = (number) => PALETTE[Math.abs(number) % PALETTE.length];

/**
 * The name, the best class of each model, and the texts.
 * @returns {string[]}
 */
export function answers({ name, classes = [], texts = [] }) {
  const best = classes.filter((each, index) => each.model !== classes[index - 1]?.model);
  return [name, ...best.map((each) => each.label), ...texts.map((each) => each.text)].filter(Boolean);
}

/** The lengths in COCO's run-length encoding, outside and inside in turn. */
function runsOf(counts) {
  const runs = [];
  for (let at = 0; at < counts.length; ) {
    let [value, shift, group] = [0, 0, 32];
    for (; group & 32; shift += 5) {
      group = counts.charCodeAt(at++) - 48;
      value |= (group & 31) << shift;
    }
    if (group & 16) value |= -1 << shift;
    runs.push(value + (runs.length > 2 ? runs.at(-2) : 0));
  }
  return runs;
}

export class Painter {
  #pen;
  #width;
  #height;
  #unit;

  /**
   * The picture covers (0, 0) to (width, height). `unit` is a pixel of the page.
   * @param {CanvasRenderingContext2D} pen
   */
  constructor(pen, width, height, unit) {
    [this.#pen, this.#width, this.#height, this.#unit] = [pen, width, height, unit];
    pen.lineJoin = pen.lineCap = "round";
    pen.textBaseline = "middle";
    pen.font = `600 ${(this.#isSmall ? 10 : 12) * unit}px system-ui, Ubuntu, sans-serif`;
    pen.lineWidth = (this.#isSmall ? 1.25 : 2) * unit;
  }

  get #isSmall() {
    return this.#width < 380 * this.#unit;
  }

  /**
   * @param {object} result as in a line of JSON
   * @param {Map<number, {x: number, y: number}[]>} trails in fractions of the frame
   * @param {(object: object) => boolean} wanted
   */
  result(result, trails, wanted) {
    const flatten = (found) => (found.objects ?? []).filter(wanted).flatMap((each) => [each, ...flatten(each)]);
    const objects = flatten(result).reverse();
    const regions = [result, ...objects].flatMap((each) => each.maps ?? []).flatMap((map) => map.regions);
    this.#masks([...regions.filter((each) => each.class_id > 0 && wanted(each)), ...objects.filter((each) => each.mask)]);
    for (const object of objects) this.#object(object, trails.get(object.track) ?? [], result);
    for (const zone of result.zones ?? []) this.outline(zone.points, true, `${zone.name}  ${zone.occupancy}`);
    for (const line of result.lines ?? []) this.outline(line.points, false, `${line.name}  in ${line.in}  out ${line.out}`);
    this.#label(answers(result).join("  "), 0, 0, WHITE);
  }

  /** @param {number[]} points x and y of each, in fractions */
  outline(points, isZone, text, colour = WHITE) {
    const pen = this.#pen;
    const corners = points.flatMap((x, i) => (i % 2 ? [] : [[x * this.#width, points[i + 1] * this.#height]]));
    if (corners.length === 0) return;
    pen.beginPath();
    for (const corner of corners) pen.lineTo(...corner);
    pen.strokeStyle = colour;
    pen.fillStyle = `${colour}1c`;
    if (isZone) pen.closePath(), pen.fill();
    pen.stroke();
    for (const corner of corners) this.#dot(...corner, colour);
    if (!isZone && corners.length === 2) this.#arrow(...corners);
    this.#label(text, ...corners[0], colour);
  }

  // From the middle of a line towards its `in` side.
  #arrow([x0, y0], [x1, y1]) {
    const pen = this.#pen;
    const size = 3.5 * pen.lineWidth;
    pen.save();
    pen.translate((x0 + x1) / 2, (y0 + y1) / 2);
    pen.rotate(Math.atan2(y1 - y0, x1 - x0));
    pen.fill(new Path2D(`M${-size} 0L${size} 0L0 ${1.6 * size}z`));
    pen.restore();
  }

  #object(object, trail, result) {
    const pen = this.#pen;
    const [across, down] = [this.#width / result.width, this.#height / result.height];
    const [left, top, right, bottom] = object.box.map((value, i) => value * (i % 2 ? down : across));
    const colour = (pen.strokeStyle = colourOf(object.track ?? object.class_id));
    pen.globalAlpha = 0.7;
    pen.beginPath();
    for (const { x, y } of trail) pen.lineTo(x * this.#width, y * this.#height);
    pen.stroke();
    pen.globalAlpha = 1;
    pen.setLineDash(object.predicted ? [3 * pen.lineWidth, 3 * pen.lineWidth] : []);
    pen.strokeRect(left, top, right - left, bottom - top);
    pen.setLineDash([]);
    for (const [x, y, score] of object.points ?? []) if (score >= LEAST_POINT_SCORE) this.#dot(x * across, y * down, colour);
    const tag = object.track ? `#${object.track}` : `${Math.round(100 * object.score)}%`;
    const words = this.#isSmall ? [object.name] : [object.label, tag, ...answers(object)];
    this.#label(words.join(" "), left - pen.lineWidth / 2, top, colour);
  }

  #dot(x, y, colour) {
    this.#pen.fillStyle = colour;
    this.#pen.beginPath();
    this.#pen.arc(x, y, 1.5 * this.#pen.lineWidth, 0, 2 * Math.PI);
    this.#pen.fill();
  }

  #label(text, x, y, colour) {
    if (!text) return;
    const pen = this.#pen;
    const [width, height] = [pen.measureText(text).width + 8 * this.#unit, (this.#isSmall ? 14 : 17) * this.#unit];
    const [left, top] = [Math.max(0, Math.min(x, this.#width - width)), Math.max(0, y - height)];
    pen.fillStyle = colour;
    pen.beginPath();
    pen.roundRect(left, top, width, height, 3 * this.#unit);
    pen.fill();
    pen.fillStyle = INK;
    pen.fillText(text, left + 4 * this.#unit, top + 0.55 * height);
  }

  // Runs go down the columns, so they fill a transposed picture, which is then mirrored about its diagonal.
  #masks(owners) {
    if (owners.length === 0) return;
    const [rows, columns] = owners[0].mask.size;
    const image = new ImageData(rows, columns);
    const pixels = new Uint32Array(image.data.buffer);
    for (const { mask, track, class_id } of owners) {
      const [red, green, blue] = colourOf(track ?? class_id).match(/\w\w/g);
      const colour = parseInt(`70${blue}${green}${red}`, 16);
      runsOf(mask.counts).reduce((at, run, index) => (index % 2 && pixels.fill(colour, at, at + run), at + run), 0);
    }
    Object.assign(scratch, { width: rows, height: columns }).getContext("2d").putImageData(image, 0, 0);
    this.#pen.save();
    this.#pen.transform(0, 1, 1, 0, 0, 0);
    this.#pen.drawImage(scratch, 0, 0, this.#height, this.#width);
    this.#pen.restore();
  }
}
