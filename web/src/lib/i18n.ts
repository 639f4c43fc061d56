import { effect } from "@preact/signals";
import { chinese } from "./chinese.ts";
import { createPreference } from "./preferences.ts";

/** The English text is the key, so the type checker reports a message that has no translation. */
export type MessageKey = keyof typeof chinese;

export const language = createPreference<"en" | "zh">("language", navigator.language.startsWith("zh") ? "zh" : "en");

effect(() => {
  document.documentElement.lang = language.value === "zh" ? "zh-CN" : "en";
});

/** Translates `messageKey` and replaces the placeholders {0}, {1}… with `values`. */
export function t(messageKey: MessageKey, ...values: (string | number)[]): string {
  const text = language.value === "zh" ? chinese[messageKey] : messageKey;
  return text.replace(/\{(\d)\}/g, (_, index) => String(values[Number(index)]));
}
