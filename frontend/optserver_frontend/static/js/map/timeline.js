/** Which generation is shown: the slider and the play button. At the end of the slider it follows the newest. */

export const PLAY_MS = 260;
const FIGURE_SPACE = "\u2007"; // as wide as a digit: pads the label, so that the slider keeps its length under the hand

export class Timeline {
  /** The generation wanted; the last one at or before it is shown. */
  wanted = Infinity;

  #frames = [];
  #timer = 0;

  /** @param {HTMLElement} element `[data-time]` of maps/view.html. @param {(generation: number) => void} onSeek */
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

  /** Takes the frames as they stand. @returns {import("./feed.js").Frame | undefined} The one to show. */
  among(frames) {
    this.#frames = frames;
    const index = this.#index;
    const text = frames.length ? `${frames[index].generation} of ${frames.at(-1).generation}` : "";
    Object.assign(this.slider, { max: Math.max(frames.length - 1, 0), value: index, ariaValueText: text });
    this.slider.disabled = this.button.disabled = frames.length < 2;
    this.label.value = text && `Generation ${text}`.padEnd(15 + 2 * `${frames.at(-1).generation}`.length, FIGURE_SPACE);
    return frames[index];
  }

  seek(generation) {
    this.wanted = generation >= this.#frames.at(-1)?.generation ? Infinity : generation;
    this.onSeek(generation);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = 0;
    this.button.ariaPressed = "false";
  }

  get #index() {
    return Math.max(
      this.#frames.findLastIndex((frame) => frame.generation <= this.wanted),
      0,
    );
  }

  #go(index) {
    this.seek(this.#frames[index].generation);
  }

  #play() {
    const isAtEnd = () => this.#index >= this.#frames.length - 1;
    if (isAtEnd()) this.#go(0);
    this.button.ariaPressed = "true";
    this.#timer = setInterval(() => (isAtEnd() ? this.pause() : this.#go(this.#index + 1)), PLAY_MS);
  }
}
