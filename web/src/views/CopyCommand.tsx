import { t } from "../lib/i18n.ts";
import { buildCallCommand, type Command } from "../state/commands.ts";
import type { ToolCall } from "../state/operation.ts";
import { CopyButton } from "../ui/controls.tsx";

/** A button that copies `command`. If there is no command, it is disabled and its tooltip gives the reason. */
export function CopyCommand({ id, label, command }: { id: string; label: string; command: Command }) {
  return (
    <CopyButton
      id={id}
      text={() => ("text" in command ? command.text : "")}
      disabledReason={"error" in command ? command.error : undefined}
    >
      {label}
    </CopyButton>
  );
}

export function CopyCallCommand({ call, error }: { call: ToolCall; error?: string }) {
  const command = error ? { error } : buildCallCommand(call);
  return <CopyCommand id="copy-command" label={t("Copy as command")} command={command} />;
}
