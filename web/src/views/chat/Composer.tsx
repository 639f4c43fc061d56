import { signal } from "@preact/signals";
import { t } from "../../lib/i18n.ts";
import type { Conversation } from "../../state/chat.ts";
import { buildReplayCommand } from "../../state/commands.ts";
import { about, servers } from "../../state/servers.ts";
import { buildConversationCallCases, buildPromptCases } from "../../state/testcases.ts";
import { listCallResults } from "../../state/transcript.ts";
import { Button, Form } from "../../ui/controls.tsx";
import { submitOnEnter } from "../../ui/keyboard.ts";
import { CopyCommand } from "../CopyCommand.tsx";
import { SaveTestButton } from "../SaveTest.tsx";

/** The model that the user entered. If it is empty, the configured model is used. */
export const modelName = signal("");

export function Composer({ conversation, onSend }: { conversation: Conversation; onSend(): void }) {
  const { turn, draft } = conversation;
  const focusMessage = () => document.getElementById("message")?.focus();
  const send = () => {
    onSend();
    conversation.send(modelName.value.trim());
    focusMessage();
  };
  const stop = () => {
    turn.cancel();
    focusMessage();
  };
  return (
    <Form class="composer" onSubmit={send}>
      <textarea
        id="message"
        rows={1}
        aria-label={t("Message")}
        placeholder={t("Message")}
        value={draft}
        onInput={(event) => conversation.setDraft(event.currentTarget.value)}
        onKeyDown={submitOnEnter}
      />
      <div class="row">
        <input
          id="model"
          class="borderless mono grow"
          aria-label={t("Model")}
          spellcheck={false}
          placeholder={about.value?.model || t("model: automatic, or PROVIDER/NAME")}
          value={modelName.value}
          onInput={(event) => (modelName.value = event.currentTarget.value)}
        />
        {/* Stop does not replace Send, so that a second click on Send cannot cancel the turn. */}
        {turn.running.value && (
          <Button id="cancel" icon="stop" onClick={stop}>
            {t("Stop")}
          </Button>
        )}
        <Button id="run" primary icon="send" disabled={turn.running.value || !draft.trim()}>
          {t("Send")}
        </Button>
      </div>
    </Form>
  );
}

export function ConversationActions({ conversation }: { conversation: Conversation }) {
  const items = conversation.items.value;
  const results = listCallResults(items);
  const getChoices = () => {
    const serverNames = servers.value.map(({ name }) => name);
    return [
      { label: t("Calls, without a model"), testCases: buildConversationCallCases(items) },
      { label: t("First prompt, with a model"), testCases: buildPromptCases(items, serverNames) },
    ].filter(({ testCases }) => testCases.cases.length > 0);
  };
  return (
    <>
      <SaveTestButton getChoices={getChoices} />
      {about.value?.savesConversations && results.length > 0 && (
        <CopyCommand
          id="copy-replay"
          label={t("Copy replay command")}
          command={buildReplayCommand(conversation.id, results)}
        />
      )}
    </>
  );
}
