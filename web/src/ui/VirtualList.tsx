import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

type Props<T> = {
  items: T[];
  height: number;
  label: string;
  selected: number;
  onSelect(item: T): void;
  /** Handlers by key name. The default action of a handled key is prevented. */
  keyHandlers?: Record<string, (() => void) | undefined>;
  /** Scroll to new rows, unless the user has scrolled up. */
  followTail?: boolean;
  /** Returns the function that renders one of the `visible` items. */
  createRenderer(visible: T[]): (item: T) => ComponentChildren;
};

const overscan = 4;

/** A virtualized list: only the rows in the viewport are rendered. */
export function VirtualList<T>({
  items,
  height,
  label,
  selected,
  onSelect,
  keyHandlers,
  followTail,
  createRenderer,
}: Props<T>) {
  const containerRef = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const id = useId();
  const [viewport, setViewport] = useState({ top: 0, height: 0 });
  const measureViewport = () =>
    containerRef.current &&
    setViewport({ top: containerRef.current.scrollTop, height: containerRef.current.clientHeight });

  useLayoutEffect(() => {
    const observer = new ResizeObserver(measureViewport);
    if (containerRef.current) observer.observe(containerRef.current);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    if (followTail && isAtEnd.current && selected < 0) containerRef.current?.scrollTo(0, items.length * height);
    measureViewport();
  }, [items, viewport.height]);
  const scrollToIndex = (index: number) => {
    const list = containerRef.current;
    if (!list || index < 0) return;
    list.scrollTop = Math.min(index * height, Math.max(list.scrollTop, (index + 1) * height - list.clientHeight));
  };
  // With followTail, the selected index changes as old rows are dropped, which must not cause scrolling.
  useLayoutEffect(() => scrollToIndex(selected), [followTail ? selected < 0 : selected]);

  const onKeyDown = (event: KeyboardEvent) => {
    const page = Math.floor(viewport.height / height);
    const steps: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    };
    const step = steps[event.key];
    const handler = keyHandlers?.[event.key];
    // Otherwise Enter would also activate the control that its handler focuses.
    if (handler || step !== undefined) event.preventDefault();
    if (step === undefined) return handler?.();
    const index = Math.max(0, Math.min(items.length - 1, selected + step));
    const item = items[index];
    if (item !== undefined) onSelect(item);
    scrollToIndex(index);
  };

  const firstIndex = Math.max(0, Math.floor(viewport.top / height) - overscan);
  const visible = items.slice(firstIndex, Math.ceil((viewport.top + viewport.height) / height) + overscan);
  const renderRow = createRenderer(visible);
  return (
    <div
      ref={containerRef}
      class="rows"
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={selected < 0 ? undefined : `${id}-${selected}`}
      onKeyDown={onKeyDown}
      onScroll={({ currentTarget: list }) => {
        isAtEnd.current = list.scrollHeight - list.scrollTop - list.clientHeight < height;
        measureViewport();
      }}
    >
      <div style={{ height: `${items.length * height}px`, paddingTop: `${firstIndex * height}px` }}>
        {visible.map((item, offset) => (
          // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the listbox handles focus and keyboard input
          <div
            key={firstIndex + offset}
            id={`${id}-${firstIndex + offset}`}
            role="option"
            aria-selected={firstIndex + offset === selected}
            style={{ height: `${height}px` }}
            onClick={() => onSelect(item)}
          >
            {renderRow(item)}
          </div>
        ))}
      </div>
    </div>
  );
}
