/** Reports whether `event` is Enter without modifiers. Safari marks an IME's Enter only with keyCode 229. */
export const isPlainEnter = (event: KeyboardEvent): boolean =>
  event.key === "Enter" &&
  !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) &&
  event.keyCode !== 229;

/** Makes Enter in a textarea submit its form. Shift+Enter still inserts a newline. */
export function submitOnEnter(event: KeyboardEvent & { currentTarget: HTMLTextAreaElement }): void {
  if (!isPlainEnter(event)) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}

/**
 * Discards the second click of a double-click on an action button, and auto-repeats of Enter. Either could
 * otherwise repeat an action, or activate the control that has just replaced the original target.
 */
export function suppressRepeatedActivation(): void {
  const discard = (event: Event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const onMouseEvent = (event: MouseEvent) => {
    if (event.detail > 1 && (event.target as Element).closest(".button")) discard(event);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.repeat && event.key === "Enter" && !event.shiftKey) discard(event);
  };
  // Discarding mousedown keeps the focus off the button, where a later Enter would activate it.
  addEventListener("mousedown", onMouseEvent, { capture: true });
  addEventListener("click", onMouseEvent, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
}
