// What is saved must be what was previewed, so a changed column takes the old preview away.
document
  .querySelector("#preview .fields")
  ?.addEventListener("input", () => document.getElementById("results")?.remove());

const statusColumn = document.getElementById("status");
statusColumn?.addEventListener("change", () => {
  document.getElementById("success-field").hidden = !statusColumn.value.startsWith("column:");
});
