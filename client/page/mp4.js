// Wraps H.264 access units as fragmented MP4 (ISO/IEC 14496-12 and -15), which is what Media Source Extensions take.

export const TICKS = 90000;

const zeros = (count) => new Uint8Array(count);
const u16 = (...values) => values.flatMap((value) => [(value >> 8) & 255, value & 255]);
const u32 = (...values) => values.flatMap((value) => u16(value >> 16, value));
const ascii = (text) => [...text].map((letter) => letter.charCodeAt(0));
const IDENTITY = u32(0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000);

/** @param {ArrayLike<number>[]} parts */
export function join(parts) {
  const all = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (all.set(part, at), at + part.length), 0);
  return all;
}

function box(type, ...parts) {
  return join([u32(parts.reduce((sum, part) => sum + part.length, 8)), ascii(type), ...parts]);
}

/**
 * The NAL units between the start codes.
 * @param {Uint8Array} bytes
 * @returns {Uint8Array[]}
 */
export function splitUnits(bytes) {
  const starts = [];
  for (let at = bytes.indexOf(1, 2); at >= 0; at = bytes.indexOf(1, at + 1)) {
    if (bytes[at - 1] === 0 && bytes[at - 2] === 0) starts.push(at + 1);
  }
  return starts.map((start, index) => {
    let end = index + 1 < starts.length ? starts[index + 1] - 3 : bytes.length;
    while (end > start && bytes[end - 1] === 0) end--;
    return bytes.subarray(start, end);
  });
}

/**
 * What must come before a keyframe with these units; null if they hold no parameter sets.
 * @param {Uint8Array[]} units
 * @returns {{type: string, bytes: Uint8Array} | null}
 */
export function header(units, width, height) {
  const [sps, pps] = [7, 8].map((type) => units.find((unit) => (unit[0] & 31) === type));
  if (!sps || !pps) return null;
  const profile = [...sps.subarray(1, 4)];
  const avcC = box("avcC", [1, ...profile, 0xff, 0xe1], u16(sps.length), sps, [1], u16(pps.length), pps);
  const resolution = u32(0x480000, 0x480000, 0);
  const avc1 = box("avc1", u32(0, 1), zeros(16), u16(width, height), resolution, u16(1), zeros(32), u16(24, -1), avcC);
  const empty = ["stts", "stsc", "stco"].map((type) => box(type, zeros(8)));
  const stbl = box("stbl", box("stsd", u32(0, 1), avc1), ...empty, box("stsz", zeros(12)));
  const dinf = box("dinf", box("dref", u32(0, 1), box("url ", u32(1))));
  const minf = box("minf", box("vmhd", u32(1, 0, 0)), dinf, stbl);
  const hdlr = box("hdlr", zeros(8), ascii("vide"), zeros(13));
  const mdia = box("mdia", box("mdhd", u32(0, 0, 0, TICKS, 0), u16(0x55c4, 0)), hdlr, minf);
  const tkhd = box("tkhd", u32(3, 0, 0, 1), zeros(24), IDENTITY, u16(width, 0, height, 0));
  // No duration tells the browser that the stream is live, and to buffer as little as it can.
  const mvhd = box("mvhd", u32(0, 0, 0, TICKS, 0, 0x10000, 0x1000000, 0, 0), IDENTITY, zeros(24), u32(2));
  const moov = box("moov", mvhd, box("trak", tkhd, mdia), box("mvex", box("trex", u32(0, 1, 1, 0, 0, 0))));
  const code = profile.map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const ftyp = box("ftyp", ascii("iso6"), u32(0), ascii("iso6avc1"));
  return { type: `video/mp4; codecs="avc1.${code}"`, bytes: join([ftyp, moov]) };
}

/**
 * One picture. Times are in ticks.
 * @param {Uint8Array[]} units
 * @param {{sequence: number, decoded: number, shown: number, duration: number, key: boolean}} sample
 */
export function fragment(units, { sequence, decoded, shown, duration, key }) {
  const mdat = box("mdat", ...units.flatMap((unit) => [u32(unit.length), unit]));
  const moof = (offset) => {
    const sample = u32(duration, mdat.length - 8, key ? 0x2000000 : 0x1010000, shown - decoded);
    const tfdt = box("tfdt", u32(0x1000000, Math.floor(decoded / 2 ** 32), decoded % 2 ** 32));
    const traf = box("traf", box("tfhd", u32(0x20000, 1)), tfdt, box("trun", u32(0x1000f01, 1, offset), sample));
    return box("moof", box("mfhd", u32(0, sequence)), traf);
  };
  return join([moof(moof(0).length + 8), mdat]);
}
