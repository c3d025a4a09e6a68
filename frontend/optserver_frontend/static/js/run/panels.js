/** Everything on a run's page but its main chart. */
import { byId } from "../dom.js";
import { mountMap } from "../map/panel.js";
import { mountAccuracy } from "./accuracy.js";
import { mountDesign } from "./design.js";
import { mountDialogs } from "./dialogs.js";
import { mountFailures } from "./failures.js";
import { mountFidelities } from "./fidelities.js";
import { mountFilters } from "./filters.js";
import { mountFit } from "./fit.js";
import { mountFront } from "./front.js";
import { mountGenerations } from "./generations.js";
import { mountHypervolume } from "./hypervolume.js";
import { mountImportance } from "./importance.js";
import { mountNotes, mountShortlist } from "./notes.js";
import { mountOutliers } from "./outliers.js";
import { mountParallel } from "./parallel.js";
import { mountPredictions } from "./predictions.js";
import { mountProgress } from "./run_progress.js";
import { mountSideBySide } from "./side_by_side.js";
import { mountStall } from "./stall.js";
import { mountStatus } from "./status.js";
import { enableSteering } from "./steering.js";
import { mountTable } from "./table.js";

/** @param {import("./store.js").Store} store Already loaded. */
export function mountPanels(store) {
  mountStatus(store);
  mountStall(store);
  mountOutliers(store);
  mountFilters(byId("filters"), store);
  mountDesign(byId("design"), store);
  if (store.objectives.length > 1) mountHypervolume(byId("hypervolume"), store);
  if (store.objectives.length === 1) mountFront(byId("front"), store);
  if (byId("generations")) mountGenerations(byId("generations"), store);
  if (store.runsCode) mountProgress(byId("progress"), store);
  if (byId("fit")) mountFit(byId("fit"), store);
  mountParallel(byId("parallel"), store);
  mountSideBySide(byId("side-by-side"), store);
  mountTable(byId("evaluations"), store);
  if (byId("fidelities")) mountFidelities(byId("fidelities"), byId("agreement"), store);
  mountFailures(byId("failures"), store);
  if (store.objectives.length) mountImportance(byId("importance"), store);
  if (byId("predictions")) {
    mountPredictions(byId("predictions"), store);
    mountAccuracy(byId("accuracy"), store);
  }
  mountNotes(byId("note-list"), store);
  mountShortlist(byId("shortlist"), store);
  if (store.mayEdit) {
    enableSteering(store);
    mountDialogs(store);
  }
  mountMap(byId("map"), store);
}
