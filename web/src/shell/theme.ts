export const themes = ["system", "light", "dark"] as const;
export type Theme = (typeof themes)[number];

const themeItem = "glovebox.theme";

export function chosenTheme(): Theme {
  return themes.find((theme) => theme === localStorage.getItem(themeItem)) ?? "system";
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosenTheme();
}

export function chooseTheme(theme: Theme): void {
  localStorage.setItem(themeItem, theme);
  applyTheme();
}
