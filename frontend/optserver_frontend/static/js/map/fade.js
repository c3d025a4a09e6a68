/**
 * Fades a frame's members by their true distance from one of them, in the very frame of the click.
 *
 * The server sends a sketch: a few numbers a member, from which any row of distances is computed here. Where that is
 * only an estimate, as for a distance matrix, the exact row follows.
 */

const REST_MS = 120; // a frame that is only passed, in playing or scrubbing, needs no sketch

const METRICS = {
  cityblock: { add: (sum, gap) => sum + Math.abs(gap), end: (sum) => sum },
  euclidean: { add: (sum, gap) => sum + gap * gap, end: Math.sqrt },
  chebyshev: { add: (sum, gap) => Math.max(sum, Math.abs(gap)), end: (sum) => sum },
};

/** Drchal and Šnorek, eq. 9, for a distance in [0, 1]. */
export function intensity(distance, alpha) {
  return 1 / (1 + Math.exp(-alpha * (0.5 - distance)));
}

export class Fade {
  /** What is known of the frame that is shown. */
  #known = { frame: null };
  #timer;

  /** @param {() => void} onChange Called when better distances have come. */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /** @param {import("./feed.js").Feed} feed @param {import("./feed.js").Frame} frame */
  prepare(feed, frame) {
    if (frame === this.#known.frame) return;
    const known = (this.#known = { feed, frame, sketch: null, row: null, member: -1 });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#fetchSketch(known), REST_MS);
  }

  /** @returns {Float32Array | null} Each member's intensity; null until the sketch has come. */
  from(member, alpha) {
    const known = this.#known;
    if (!known.sketch) return null;
    if (known.member !== member) {
      Object.assign(known, { member, row: sketchedRow(known.sketch, known.frame.ids.length, member) });
      // After the drawing, which a request's processes would otherwise compete with.
      if (!known.sketch.exact) setTimeout(() => this.#fetchRow(known, member));
    }
    return known.row.map((distance) => intensity(distance / (known.frame.largest || 1), alpha));
  }

  async #fetchSketch(known) {
    const sketch = await known.feed.request(`${known.frame.generation}/sketch/`).catch(() => null);
    if (sketch?.digest !== known.frame.digest) {
      if (!sketch) known.frame = null; // so that it is asked for again, once the feed has an answer
      return known.feed.refresh();
    }
    const bytes = Uint8Array.from(atob(sketch.features), (letter) => letter.charCodeAt(0));
    known.sketch = { ...sketch, features: new Float32Array(bytes.buffer) };
    this.onChange();
  }

  async #fetchRow(known, member) {
    const row = await known.feed.request(`${known.frame.generation}/distances/${member}/`).catch(() => null);
    if (known.member !== member || row?.distances.length !== known.row.length) return;
    known.row = Float32Array.from(row.distances);
    this.onChange();
  }
}

function sketchedRow({ features, metric }, count, member) {
  const { add, end } = METRICS[metric];
  const width = features.length / count;
  return new Float32Array(count).map((_, i) => {
    let sum = 0;
    for (let k = 0; k < width; k++) sum = add(sum, features[i * width + k] - features[member * width + k]);
    return end(sum);
  });
}
