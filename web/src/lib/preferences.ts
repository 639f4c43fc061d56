import { effect, signal } from "@preact/signals";

/** Returns a signal that is persisted in localStorage after its first change. */
export function createPreference<T extends string>(name: string, defaultValue: T) {
  const key = `patchbay.${name}`;
  const preference = signal((localStorage.getItem(key) as T | null) ?? defaultValue);
  const initialValue = preference.value;
  preference.subscribe((value) => {
    if (value !== initialValue || localStorage.getItem(key) !== null) localStorage.setItem(key, value);
  });
  return preference;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
export const theme = createPreference<"light" | "dark">("theme", prefersDark ? "dark" : "light");

effect(() => {
  document.documentElement.style.colorScheme = theme.value;
});
