import { signal } from "@preact/signals";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { SchemaForm } from "../form/Field.tsx";
import { findMissingNames } from "../form/schema.ts";
import { FormState } from "../form/state.ts";
import { send } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { asObject, asString, formatJson, type JsonObject } from "../lib/json.ts";
import { memoizeByKey } from "../lib/memoize.ts";
import { Tree } from "../result/Tree.tsx";
import type { InputRequest } from "../state/operation.ts";
import { Button, ErrorMessage, ExternalLink, Form } from "../ui/controls.tsx";
import { useFocusRestore } from "../ui/focus.ts";
import { Approval } from "./Approval.tsx";

export type InputRequestProps = { inputRequest: InputRequest; answer(value: JsonObject): void };

// Partial answers are stored by request ID, so that they survive a change of view.
const getForm = memoizeByKey(() => new FormState());
export const getAnswerText = memoizeByKey(() => signal(""));

/** Reports whether moving focus would interrupt the user's typing in the composer, a dialog or another request. */
const isTyping = (): boolean =>
  document.activeElement?.matches("#message:not(:placeholder-shown), dialog *, .question *") ?? false;

export function InputRequestCard({ inputRequest }: { inputRequest: InputRequest }) {
  const [errorMessage, setErrorMessage] = useState("");
  const cardRef = useRef<HTMLElement>(null);
  useFocusRestore();
  useEffect(() => {
    const card = cardRef.current;
    card?.scrollIntoView({ block: "nearest" });
    if (isTyping()) return;
    // A button never receives focus, so that a key press intended for something else cannot answer.
    const field = inputRequest.kind === "approval" ? null : card?.querySelector<HTMLElement>("input, textarea, select");
    (field ?? card)?.focus({ preventScroll: true });
  }, []);
  const answer = (value: JsonObject) =>
    send(`answers/${inputRequest.id}`, value).catch((error) => setErrorMessage(getErrorMessage(error)));
  const elicitation = inputRequest.params.mode === "url" ? UrlElicitation : FormElicitation;
  const Content = { approval: Approval, sampling: Sampling, login: Login, elicitation }[inputRequest.kind];
  return (
    <section ref={cardRef} class="question stack" tabIndex={-1} aria-live="polite">
      <Content inputRequest={inputRequest} answer={answer} />
      <ErrorMessage>{errorMessage}</ErrorMessage>
    </section>
  );
}

function RejectButtons({ answer }: Pick<InputRequestProps, "answer">) {
  return (
    <>
      <Button id="decline" onClick={() => answer({ action: "decline" })}>
        {t("Decline")}
      </Button>
      <Button onClick={() => answer({ action: "cancel" })}>{t("Dismiss")}</Button>
    </>
  );
}

function FormElicitation({ inputRequest: { id, server, params }, answer }: InputRequestProps) {
  const form = getForm(id);
  const schema = useMemo((): JsonObject => {
    const requested = asObject(params.requestedSchema);
    // Unlike a tool's defaults, these are suggestions for the user to confirm, so they are filled in.
    const defaults = Object.entries(asObject(requested.properties)).map(([name, field]) => [
      name,
      asObject(field).default,
    ]);
    if (!form.isEdited) form.setText(formatJson(Object.fromEntries(defaults)));
    return { type: "object", ...requested };
  }, [id]);
  const { draft, value, error } = form.getSnapshot(schema);
  const missingNames = findMissingNames(schema, value);
  const missingMessage = missingNames.length > 0 ? t("Missing: {0}", missingNames.join(", ")) : "";
  const disabledReason = error || missingMessage;
  return (
    <Form class="stack" onSubmit={() => disabledReason || answer({ action: "accept", content: value })}>
      <h3>{t("{0} requests input", server)}</h3>
      <p class="prose">{asString(params.message)}</p>
      {Object.keys(asObject(schema.properties)).length > 0 && (
        <SchemaForm schema={schema} draft={draft} onChange={(updated) => form.setDraft(updated, schema)} />
      )}
      <ErrorMessage>{error}</ErrorMessage>
      <div class="row wrap">
        <Button id="accept" primary disabledReason={disabledReason}>
          {t("Submit")}
        </Button>
        <RejectButtons answer={answer} />
        <span class="muted">{missingMessage}</span>
      </div>
    </Form>
  );
}

function UrlElicitation({ inputRequest: { server, params }, answer }: InputRequestProps) {
  return (
    <>
      <h3>{t("{0} requests input", server)}</h3>
      <p class="prose">{asString(params.message)}</p>
      <ExternalLink url={asString(params.url)} onOpen={() => answer({ action: "accept" })} />
      <div class="row">
        <RejectButtons answer={answer} />
      </div>
    </>
  );
}

function Login({ inputRequest: { server, params } }: InputRequestProps) {
  return (
    <>
      <h3>{t("Sign in to {0}", server)}</h3>
      <ExternalLink url={asString(params.url)} />
    </>
  );
}

/** Outside a chat there is no model, so the user writes the reply to a sampling request. */
function Sampling({ inputRequest: { id, server, params }, answer }: InputRequestProps) {
  const text = getAnswerText(id);
  const content = { type: "text", text: text.value };
  return (
    <Form class="stack" onSubmit={() => answer({ role: "assistant", model: "user", stopReason: "endTurn", content })}>
      <h3>{t("{0} requests a model reply. Enter the reply to return.", server)}</h3>
      <Tree value={params} />
      <textarea
        name="reply"
        aria-label={t("Reply")}
        value={text.value}
        onInput={(event) => (text.value = event.currentTarget.value)}
      />
      <div class="row">
        <Button id="accept" primary>
          {t("Submit")}
        </Button>
        <Button onClick={() => answer({ action: "decline" })}>{t("Decline")}</Button>
      </div>
    </Form>
  );
}
