/** With several objectives: how much of objective space the front has come to dominate. */
import { Chart } from "../charts/chart.js";

export function mountHypervolume(card, store) {
  const chart = new Chart(card.querySelector(".chart"), { label: "Hypervolume" });
  chart.show(() => {
    const { evaluations, values } = store.hypervolume ?? { evaluations: [], values: [] };
    // It is measured again only when the feasible results change.
    const [x, y] = values.length
      ? [
          [...evaluations, store.count],
          [...values, values.at(-1)],
        ]
      : [[], []];
    return {
      x: { title: "Evaluation", whole: true, min: 0 },
      y: { title: "Hypervolume", min: 0 },
      series: [
        { type: "band", x, y, low: y.map(() => 0), colour: "blue", alpha: 0.1, guide: true },
        { type: "line", x, y, colour: "blue" },
      ],
      empty: store.hypervolume ? "It is measured from the first feasible result." : "Loading…",
    };
  });
  store.on("hypervolume evaluations", () => chart.redraw());
}
