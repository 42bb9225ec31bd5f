// The connection to the viewer, which is made anew whenever it breaks or falls silent.

const SILENCE_MS = 5000;
const RETRY_MS = 700;
const REPORT_BYTES = 1e6;

/**
 * @param {object} hooks
 * @param {(header: object, body: Uint8Array) => void} hooks.onMessage
 * @param {(connected: boolean) => void} hooks.onChange
 * @param {() => Promise<string>} hooks.askToken
 */
export async function follow({ onMessage, onChange, askToken }) {
  let token = sessionStorage.token ?? "";
  for (;;) {
    // A refused WebSocket does not say why, so the token is tried by itself first.
    const offered = encodeURIComponent(token).replace(/\(/g, "%28").replace(/\)/g, "%29");
    const headers = { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}` };
    const reply = await fetch("access", { headers, signal: AbortSignal.timeout(SILENCE_MS) }).catch(() => null);
    if (reply?.status === 401) {
      sessionStorage.token = token = await askToken();
      continue;
    }
    if (reply?.ok) await listen(["fovea", `token.${offered}`], onMessage, onChange);
    onChange(false);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** Resolves when the connection has ended. */
function listen(protocols, onMessage, onChange) {
  const socket = new WebSocket(new URL("socket", location).href.replace(/^http/, "ws"), protocols);
  const decoder = new TextDecoder();
  socket.binaryType = "arraybuffer";
  let [taken, reported, heard] = [0, 0, performance.now()];
  socket.onopen = () => onChange(true);
  socket.onmessage = ({ data }) => {
    const bytes = new Uint8Array(data);
    const end = bytes.indexOf(10);
    heard = performance.now();
    taken += bytes.length;
    if (taken - reported > REPORT_BYTES) socket.send(String((reported = taken)));
    onMessage(JSON.parse(decoder.decode(bytes.subarray(0, end))), bytes.subarray(end + 1));
  };
  return new Promise((resolve) => {
    const watch = setInterval(() => performance.now() - heard > SILENCE_MS && socket.onclose(), 1000);
    socket.onclose = () => {
      clearInterval(watch);
      socket.onmessage = socket.onclose = null;
      socket.close();
      resolve();
    };
  });
}
