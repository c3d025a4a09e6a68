/** Which generation is shown: the slider and the play button. At the newest complete one, it follows the run. */

export const PLAY_MS = 260;
const FIGURE_SPACE = "\u2007"; // as wide as a digit: pads the label, so that the slider keeps its length under the hand

export class Timeline {
  /** The generation wanted; the last one at or before it is shown. */
  wanted = Infinity;

  #frames = [];
  #newest = -1; // the index of the last complete frame
  #timer = 0;

  /** @param {HTMLElement} element `[data-time]` of maps/view.html. @param {() => void} onSeek */
  constructor(element, onSeek) {
    this.button = element.querySelector("button");
    this.slider = element.querySelector("input");
    this.label = element.querySelector("output");
    this.onSeek = onSeek;
    this.slider.addEventListener("input", () => {
      this.pause();
      this.#go(this.slider.valueAsNumber);
    });
    this.button.addEventListener("click", () => (this.#timer ? this.pause() : this.#play()));
  }

  /**
   * Takes the frames as they stand, and how many of them are complete.
   * @returns {import("./feed.js").Frame | undefined} The one to show.
   */
  among(frames, complete) {
    this.#frames = frames;
    this.#newest = complete - 1;
    const index = this.#index;
    const text = frames.length ? `${frames[index].generation} of ${frames.at(-1).generation}` : "";
    Object.assign(this.slider, { max: Math.max(frames.length - 1, 0), value: index, ariaValueText: text });
    this.slider.disabled = this.button.disabled = frames.length < 2;
    this.label.value = text && `Generation ${text}`.padEnd(15 + 2 * `${frames.at(-1).generation}`.length, FIGURE_SPACE);
    return frames[index];
  }

  seek(generation) {
    this.wanted = generation === this.#frames[this.#newest]?.generation ? Infinity : generation;
    this.onSeek();
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = 0;
    this.button.ariaPressed = "false";
  }

  get #index() {
    if (this.wanted === Infinity) return Math.max(this.#newest, 0);
    return Math.max(
      this.#frames.findLastIndex((frame) => frame.generation <= this.wanted),
      0,
    );
  }

  #go(index) {
    this.seek(this.#frames[index].generation);
  }

  #play() {
    const isAtEnd = () => this.#index >= this.#newest;
    if (isAtEnd()) this.#go(0);
    this.button.ariaPressed = "true";
    this.#timer = setInterval(() => (isAtEnd() ? this.pause() : this.#go(this.#index + 1)), PLAY_MS);
  }
}
