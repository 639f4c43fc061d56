import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { formatSize } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import {
  asArray,
  asObject,
  asString,
  formatJson,
  isNumber,
  type Json,
  type JsonObject,
  toDisplayText,
  tryParse,
} from "../lib/json.ts";
import { buildLink } from "../state/route.ts";
import { Badge, Button, Card, CopyButton, downloadFile, IconButton, SegmentedControl } from "../ui/controls.tsx";
import { Markdown, maxMarkdownLength } from "../ui/Markdown.tsx";
import { LongText, usePagination } from "./LongText.tsx";
import { Tree } from "./Tree.tsx";
import { findTable, type TableData } from "./tabular.ts";

type View = "content" | "markdown" | "data" | "table" | "raw";

/** Returns the content blocks of a tool, resource or prompt result. */
function getContentBlocks(result: JsonObject): JsonObject[] {
  const messages = asArray(result.messages).map(asObject);
  return [
    ...asArray(result.content).map(asObject),
    ...asArray(result.contents).map((resource) => ({ type: "resource", resource })),
    ...messages.map(({ role, content }) => ({ ...asObject(content), role })),
  ];
}

const getBlockText = (block: JsonObject): string => asString(block.text ?? asObject(block.resource).text);

type Props = { server: string; result: Json; stats: string; extraActions?: ComponentChildren };

export function Result({ server, result, stats, extraActions }: Props) {
  const { blocks, text, structured, hasData, hasTable } = useMemo(() => {
    const blocks = getContentBlocks(asObject(result));
    const text = blocks.map(getBlockText).filter(Boolean).join("\n");
    const structured = asObject(result).structuredContent;
    // JSON.parse rounds large numbers, but is faster and sufficient for selecting the available views.
    const approximateData = structured ?? (/^\s*[[{]/.test(text) ? tryParse(text, JSON.parse) : undefined);
    return {
      blocks,
      text,
      structured,
      hasData: approximateData !== undefined,
      hasTable: findTable(approximateData) !== undefined,
    };
  }, [result]);

  const views: [View, string][] = [];
  if (blocks.length > 0) views.push(["content", t("Content")]);
  if (text && !hasData && text.length <= maxMarkdownLength) views.push(["markdown", "Markdown"]);
  if (hasData) views.push(["data", t("Tree")]);
  if (hasTable) views.push(["table", t("Table")]);
  views.push(["raw", t("Raw")]);
  const [selected, setSelected] = useState<View>();
  const view = (views.find(([name]) => name === selected) ?? views[0])?.[0] ?? "raw";
  const asData = view === "data" || view === "table";
  const data = useMemo(() => (asData ? (structured ?? tryParse(text)) : undefined), [result, asData]);
  const table = useMemo(() => findTable(data), [data]);

  const title = (
    <>
      {t("Result")}
      {asObject(result).isError === true && <Badge variant="danger">{t("error")}</Badge>}
      <span class="muted">{stats}</span>
    </>
  );
  const actions = (
    <>
      <SegmentedControl<View> options={views} value={view} onChange={setSelected} />
      <CopyButton text={() => (view === "raw" ? formatJson(result) : asData ? formatJson(data) : text)} />
      <IconButton
        icon="download"
        label={t("Download")}
        onClick={() => downloadFile("result.json", JSON.stringify(result))}
      />
      {extraActions}
    </>
  );
  return (
    <Card title={title} actions={actions}>
      <div class="result stack">
        {(view === "content" || view === "markdown") && (
          <Blocks server={server} blocks={blocks} markdown={view === "markdown"} />
        )}
        {view === "data" && <Tree value={data} />}
        {view === "table" && table && <Table table={table} />}
        {view === "raw" && <Tree value={result} />}
      </div>
    </Card>
  );
}

export function Blocks({ blocks, ...props }: { server: string; blocks: JsonObject[]; markdown?: boolean }) {
  const { visibleCount, showMoreButton } = usePagination(blocks.length, 50);
  return (
    <>
      {blocks.slice(0, visibleCount).map((block, index) => (
        <div key={index} class="block">
          {block.role !== undefined && <Badge variant="accent">{toDisplayText(block.role)}</Badge>}
          <Block {...props} block={block} />
        </div>
      ))}
      {showMoreButton}
    </>
  );
}

function Block({ server, block, markdown }: { server: string; block: JsonObject; markdown?: boolean }) {
  const Text = markdown ? Markdown : LongText;
  switch (block.type) {
    case "text":
      return <Text text={toDisplayText(block.text)} />;
    case "image":
    case "audio":
      return <Media type={asString(block.mimeType)} base64={asString(block.data)} name={block.type} />;
    case "resource_link":
      return (
        <p>
          <a href={buildLink("resources", server, asString(block.uri))}>{asString(block.uri)}</a>{" "}
          <span class="muted">{asString(block.description ?? block.name)}</span>
        </p>
      );
    case "resource": {
      const { uri, mimeType, text, blob } = asObject(block.resource);
      return (
        <>
          <p class="muted mono">{[uri, mimeType].map(asString).filter(Boolean).join(" · ")}</p>
          {typeof blob === "string" ? (
            <Media type={asString(mimeType)} base64={blob} name={asString(uri).split("/").at(-1) || "resource"} />
          ) : (
            <Text text={toDisplayText(text)} />
          )}
        </>
      );
    }
    default:
      return <Tree value={block} />;
  }
}

function Media({ type, base64, name }: { type: string; base64: string; name: string }) {
  const [, mediaType, kind] = type.match(/^((image|audio)\/[\w.+-]+)/) ?? [];
  const source = `data:${mediaType};base64,${base64}`;
  if (kind === "image") return <img class="media" src={source} alt={type} />;
  // biome-ignore lint/a11y/useMediaCaption: servers send no captions
  if (kind === "audio") return <audio controls src={source} />;
  const save = () =>
    downloadFile(
      name,
      Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)),
    );
  return (
    <Button icon="download" onClick={save}>
      {t("Download")} ({formatSize(Math.floor((base64.length * 3) / 4))})
    </Button>
  );
}

function Table({ table }: { table: TableData }) {
  const { visibleCount, showMoreButton } = usePagination(table.length, 100);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {table.columns.map((name, index) => (
              <th key={index}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {Array.from({ length: Math.min(visibleCount, table.length) }, (_, index) => (
            <tr key={index}>
              {table.row(index).map((cell, column) => (
                <Cell key={column} value={cell} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {showMoreButton}
    </div>
  );
}

function Cell({ value }: { value: Json | undefined }) {
  const text = toDisplayText(value);
  const { visibleCount, showMoreButton } = usePagination(text.length, 500);
  return (
    <td class={isNumber(value) ? "number" : value === null ? "muted" : ""}>
      {text.slice(0, visibleCount)}
      {showMoreButton}
    </td>
  );
}
