// A classic script, so that it runs before the first paint. Fires `themechange` on window, for charts to redraw.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  const apply = () => {
    document.documentElement.dataset.theme = localStorage.getItem("theme") ?? systemTheme();
    dispatchEvent(new Event("themechange"));
  };
  system.addEventListener("change", apply);
  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("[data-theme-toggle]"))) return;
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", other);
    apply();
  });
  apply();
}
