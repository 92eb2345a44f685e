import { button } from "./dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");

/** A button that overrides the system's choice of light or dark, and remembers it. */
export function themeButton() {
  const dark = () => (localStorage.getItem("theme") ?? (system.matches ? "dark" : "light")) === "dark";
  const apply = () => {
    document.documentElement.dataset.theme = dark() ? "dark" : "light";
    toggle.textContent = dark() ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  };
  const toggle = button("", () => {
    if (dark() === system.matches) localStorage.setItem("theme", dark() ? "light" : "dark");
    else localStorage.removeItem("theme");
    apply();
  }, { id: "theme", class: "quiet", title: "Switch between light and dark" });
  system.addEventListener("change", apply);
  apply();
  return toggle;
}
