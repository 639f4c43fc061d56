import { useLayoutEffect } from "preact/hooks";

/** If focus is lost when the component unmounts, moves it to the element that had it when the component mounted. */
export function useFocusRestore(): void {
  useLayoutEffect(() => {
    const previous = document.activeElement as HTMLElement | null;
    return () =>
      queueMicrotask(() => {
        if (document.activeElement !== document.body) return;
        const isUsable = previous?.isConnected && previous !== document.body;
        const target = isUsable ? previous : document.querySelector<HTMLElement>("#message, #run");
        target?.focus({ preventScroll: true });
      });
  }, []);
}
