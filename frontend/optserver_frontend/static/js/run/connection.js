/** Keeps a store current: a snapshot, then the websocket from its cursor, also after a reconnect. */
import { painted } from "../charts/pacing.js";
import { Refused, request } from "../requests.js";

const REFUSED = 4403;
const FIRST_RETRY_MS = 400;
const LAST_RETRY_MS = 8000;
const DEAD_AFTER_MS = 50_000; // of silence: after a laptop's sleep, a socket may be dead and never close
const ARRAYS = { uint8: Uint8Array, uint32: Uint32Array, float32: Float32Array, float64: Float64Array };

/** A frame, as web/live/messages.py writes it. @param {ArrayBuffer} buffer */
function readFrame(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  return JSON.parse(header, (_, value) =>
    value?.$array ? new ARRAYS[value.$array](buffer, 4 + length + value.at, value.length) : value,
  );
}

/** @param {import("./store.js").Store} store @returns {Promise} Resolves once the store has its first snapshot. */
export function connect(store) {
  let delay = FIRST_RETRY_MS;
  let needsSnapshot = true;

  function become(connection) {
    store.connection = connection;
    store.emit("connection");
  }

  function tryAgain() {
    become("lost");
    setTimeout(open, delay * (0.5 + Math.random()));
    delay = Math.min(2 * delay, LAST_RETRY_MS);
  }

  async function open() {
    try {
      if (needsSnapshot) {
        const snapshot = readFrame(await (await request(`${store.urls.run}snapshot`)).arrayBuffer());
        if (snapshot.cursor < store.cursor) return location.reload(); // the server was restored from a backup
        store.apply(snapshot);
        needsSnapshot = false;
        store.emit("snapshot");
        await painted(); // opening a socket would take time from the drawing
      } else {
        await request(`${store.urls.run}notes`); // a browser does not say why a websocket was turned away; this does
      }
    } catch (error) {
      return error instanceof Refused ? become("refused") : tryAgain();
    }
    follow();
  }

  function follow() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}${store.urls.run}live?after=${store.cursor}`);
    let watchdog;
    const leave = () => {
      clearTimeout(watchdog);
      socket.onclose = socket.onmessage = null;
      socket.close();
    };
    const watch = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => socket.onclose(new CloseEvent("close")), DEAD_AFTER_MS);
    };
    watch();
    socket.onclose = ({ code }) => {
      leave();
      if (code === REFUSED) become("refused");
      else tryAgain();
    };
    socket.onmessage = ({ data }) => {
      watch();
      const update = JSON.parse(data);
      if (update.reload) {
        leave();
        needsSnapshot = true;
        return open();
      }
      store.apply(update);
      delay = FIRST_RETRY_MS;
      if (store.connection !== "live") become("live");
    };
  }

  open();
  return new Promise((loaded) => store.on("snapshot", loaded));
}
