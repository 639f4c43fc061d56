import { useEffect, useRef, useState } from "preact/hooks";
import { request } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import type { Json } from "../lib/json.ts";
import { quote } from "../lib/shell.ts";
import { LongText } from "../result/LongText.tsx";
import type { ToolCall } from "../state/operation.ts";
import { about } from "../state/servers.ts";
import { buildCallCases, type TestCases } from "../state/testcases.ts";
import { Button, CopyButton, ErrorMessage, Form, SegmentedControl } from "../ui/controls.tsx";

/** A labelled set of cases that the user can select. */
export type TestChoice = { label: string; testCases: TestCases };

export function SaveTestButton({ getChoices }: { getChoices(): TestChoice[] }) {
  const [choices, setChoices] = useState<TestChoice[]>();
  return (
    <>
      <Button id="save-test" icon="check" onClick={() => setChoices(getChoices())}>
        {t("Save as test")}
      </Button>
      {choices && <SaveTestDialog choices={choices} onClose={() => setChoices(undefined)} />}
    </>
  );
}

function SaveTestDialog({ choices, onClose }: { choices: TestChoice[]; onClose(): void }) {
  const dialogRef = useRef<HTMLDialogElement>(null);
  const [label, setLabel] = useState(choices[0]?.label ?? "");
  const [file, setFile] = useState("patchbay.test.yaml");
  const [yaml, setYaml] = useState("");
  const [savedPath, setSavedPath] = useState("");
  const [errorMessage, setErrorMessage] = useState("");
  const [isSaving, setIsSaving] = useState(false);
  const testCases = choices.find((choice) => choice.label === label)?.testCases;
  const showError = (error: unknown) => setErrorMessage(getErrorMessage(error));

  useEffect(() => dialogRef.current?.showModal(), []);
  useEffect(() => {
    setErrorMessage("");
    request<{ yaml: string }>("tests/preview", testCases).then((preview) => setYaml(preview.yaml), showError);
  }, [testCases]);
  const save = async () => {
    if (isSaving || savedPath) return;
    setIsSaving(true);
    setErrorMessage("");
    await request<{ path: string }>("tests", { ...testCases, file }).then(({ path }) => setSavedPath(path), showError);
    setIsSaving(false);
  };

  return (
    <dialog ref={dialogRef} aria-label={t("Save as test")} onClose={onClose}>
      <Form class="stack" onSubmit={save}>
        <h2>{t("Save as test")}</h2>
        {choices.length > 1 && !savedPath && (
          <SegmentedControl options={choices.map(({ label }) => [label, label])} value={label} onChange={setLabel} />
        )}
        <label class="field">
          <strong>{t("File name")}</strong>
          <span class="hint">{t("In {0}. Cases are appended to an existing file.", about.value?.directory ?? "")}</span>
          <input name="file" class="mono" required value={file} onInput={(e) => setFile(e.currentTarget.value)} />
        </label>
        <div class="preview">
          <LongText text={yaml} />
        </div>
        <ErrorMessage>{errorMessage}</ErrorMessage>
        {savedPath && (
          <p class="success-text prose" role="status">
            {t("Saved. Run it with:")} <code>patchbay test {quote(savedPath)}</code>
          </p>
        )}
        <div class="row wrap">
          <Button id="save" primary busy={isSaving || !!savedPath}>
            {t("Save")}
          </Button>
          <CopyButton text={() => yaml}>{t("Copy")}</CopyButton>
          <Button onClick={() => dialogRef.current?.close()}>{t("Close")}</Button>
        </div>
      </Form>
    </dialog>
  );
}

export function SaveCallButton({ call, result }: { call: ToolCall; result: Json }) {
  return <SaveTestButton getChoices={() => [{ label: "", testCases: buildCallCases([{ ...call, result }]) }]} />;
}
