import DOMPurify from "dompurify";
import { Marked } from "marked";
import { useLayoutEffect, useRef } from "preact/hooks";
import { LongText } from "../result/LongText.tsx";

const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);

const marked = new Marked({
  breaks: true,
  // With the HTML tokenizers disabled, markup is treated as text and escaped.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    // Images are rendered as links, because fetching one would leak data to its host.
    image: ({ href, text }) => `<a href="${escapeHtml(href)}">[${escapeHtml(text || href)}]</a>`,
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

const sanitizerOptions = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "align", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
};

/** Longer text is rendered as plain text, because Markdown parsing can take superlinear time. */
export const maxMarkdownLength = 50_000;

function RenderedMarkdown({ text }: { text: string }) {
  const containerRef = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    try {
      const nodes = DOMPurify.sanitize(marked.parse(text, { async: false }), {
        ...sanitizerOptions,
        RETURN_DOM_FRAGMENT: true,
      });
      for (const link of nodes?.querySelectorAll("a") ?? []) {
        Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
      }
      containerRef.current?.replaceChildren(nodes ?? text);
    } catch {
      containerRef.current?.replaceChildren(text); // stack overflow on deeply nested input
    }
  }, [text]);
  return <div class="markdown" ref={containerRef} />;
}

export function Markdown({ text }: { text: string }) {
  if (!text) return null;
  return text.length > maxMarkdownLength ? <LongText text={text} /> : <RenderedMarkdown text={text} />;
}
