// What is saved must be what was previewed, so a changed column takes the old preview away.
document
  .querySelector("#preview .fields")
  ?.addEventListener("input", () => document.getElementById("results")?.remove());
