import { useMemo } from "preact/hooks";
import { AppView } from "../apps/AppView.tsx";
import { SchemaForm } from "../form/Field.tsx";
import { useValidity } from "../form/inputs.tsx";
import { findMissingNames } from "../form/schema.ts";
import { type FormSnapshot, FormState } from "../form/state.ts";
import { t } from "../lib/i18n.ts";
import { asObject, asString } from "../lib/json.ts";
import { memoizeByKey } from "../lib/memoize.ts";
import { Tree } from "../result/Tree.tsx";
import { getOperation } from "../state/operation.ts";
import { Badge, Button, Disclosure, Form } from "../ui/controls.tsx";
import { Markdown } from "../ui/Markdown.tsx";
import { Catalog, type CatalogItem, Heading } from "./Catalog.tsx";
import { CopyCallCommand } from "./CopyCommand.tsx";
import { OperationView } from "./OperationView.tsx";

/** Returns the form state for a server name and a tool name. */
export const getToolForm = memoizeByKey(() => new FormState());

export function Tools() {
  const labels = { search: t("Search tools"), empty: t("No tools"), select: t("Select a tool to call it") };
  return <Catalog view="tools" lists={["tools"]} labels={labels} renderDetail={(item) => <Tool item={item} />} />;
}

function Tool({ item }: { item: CatalogItem }) {
  const { server, name: tool, definition } = item;
  const schema = useMemo(() => asObject(definition.inputSchema), [definition]);
  const form = getToolForm(server, tool);
  const snapshot = form.getSnapshot(schema);
  const call = { server, tool, arguments: snapshot.value };
  const operation = getOperation("tool", server, tool);
  const outcome = operation.outcome.value;
  const hints = asObject(definition.annotations);
  const missingNames = findMissingNames(schema, snapshot.value);
  const missingMessage = missingNames.length > 0 && t("Missing: {0}", missingNames.join(", "));
  return (
    <div class="page">
      <Heading item={item}>
        {hints.readOnlyHint === true && <Badge variant="success">{t("read-only")}</Badge>}
        {hints.readOnlyHint !== true && hints.destructiveHint === true && (
          <Badge variant="danger">{t("destructive")}</Badge>
        )}
        {hints.idempotentHint === true && <Badge>{t("idempotent")}</Badge>}
        {hints.openWorldHint === true && <Badge variant="warn">{t("open world")}</Badge>}
      </Heading>
      <Markdown text={asString(definition.description)} />
      <Form class="card" onSubmit={() => snapshot.error || operation.start("call", call)}>
        <div class="editor">
          <SchemaForm schema={schema} draft={snapshot.draft} onChange={(draft) => form.setDraft(draft, schema)} />
          <JsonEditor snapshot={snapshot} onChange={(text) => form.setText(text, snapshot.value)} />
        </div>
        <footer>
          <Button id="run" primary icon="play" busy={operation.running.value} disabledReason={snapshot.error}>
            {t("Run")}
            <kbd>Ctrl ↵</kbd>
          </Button>
          <CopyCallCommand call={call} error={snapshot.error} />
          <span id="form-status" class={snapshot.error ? "danger-text" : "muted"} role="status">
            {snapshot.error || missingMessage}
          </span>
          <span class="grow" />
          {form.isEdited && <Button onClick={() => form.reset()}>{t("Reset")}</Button>}
        </footer>
      </Form>
      {outcome?.call && "result" in outcome && (
        <AppView key={operation.runCount} call={outcome.call} definition={definition} result={outcome.result} />
      )}
      <OperationView server={server} operation={operation} />
      <Disclosure summary={t("Definition")}>
        <Tree value={definition} />
      </Disclosure>
    </div>
  );
}

function JsonEditor({ snapshot, onChange }: { snapshot: FormSnapshot; onChange(text: string): void }) {
  const validity = useValidity<HTMLTextAreaElement>(snapshot.isTextValid ? "" : snapshot.error);
  return (
    <div class="raw">
      <label>
        <span class="muted">JSON</span>
        <textarea
          {...validity}
          id="raw"
          class={snapshot.error && snapshot.isTextValid ? "mono stale" : "mono"}
          value={snapshot.text}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </label>
    </div>
  );
}
