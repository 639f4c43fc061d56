import { useState } from "preact/hooks";
import { formatCount } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";

/** Returns how many of `total` items are visible, and a button that shows `step` more. */
export function usePagination(total: number, step: number, initialCount = step) {
  const [visibleCount, setVisibleCount] = useState(initialCount);
  const showMoreButton = total > visibleCount && (
    <button type="button" class="show-more" onClick={() => setVisibleCount(visibleCount + step)}>
      {t("Show more ({0} of {1} shown)", formatCount(visibleCount), formatCount(total))}
    </button>
  );
  return { visibleCount, showMoreButton };
}

export function LongText({ text }: { text: string }) {
  const { visibleCount, showMoreButton } = usePagination(text.length, 50_000, 12_000);
  return (
    <div>
      <pre class="text">{text.slice(0, visibleCount)}</pre>
      {showMoreButton}
    </div>
  );
}
