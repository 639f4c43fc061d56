import { escapeInvisible } from "../lib/format.ts";
import { usePagination } from "./LongText.tsx";

const lineClasses: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };

/** Renders the lines of a unified diff. */
export function Diff({ text }: { text: string }) {
  const lines = text.replace(/\n$/, "").split("\n");
  const { visibleCount, showMoreButton } = usePagination(lines.length, 1000, 300);
  return (
    <div>
      <pre class="text diff">
        {lines.slice(0, visibleCount).map((line, index) => (
          <div key={index} class={lineClasses[line.charAt(0)]}>
            {escapeInvisible(line.replace(/\r$/, ""))}
          </div>
        ))}
      </pre>
      {showMoreButton}
    </div>
  );
}
