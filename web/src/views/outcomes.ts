import { type MessageKey, t } from "../lib/i18n.ts";
import type { Variant } from "../ui/controls.tsx";

const outcomes: Record<string, [MessageKey, Variant]> = {
  error: ["error", "danger"],
  invalid: ["invalid", "danger"],
  unknown: ["may have taken effect", "warn"],
  cancelled: ["cancelled", "plain"],
  declined: ["declined", "plain"],
  denied: ["denied", "plain"],
  skipped: ["skipped", "plain"],
  unapproved: ["not approved", "plain"],
  retried: ["retried", "warn"],
  waiting: ["waiting", "warn"],
  once: ["allowed once", "success"],
  conversation: ["allowed in this conversation", "success"],
  script: ["allowed in this script", "success"],
  app: ["allowed for this app", "success"],
  files: ["file edits allowed", "success"],
  server: ["allowed for this server", "success"],
  individually: ["decided one by one", "plain"],
  always: ["always allowed", "success"],
};

/** Returns the badge for the outcome of a call or a timeline entry. */
export function describeOutcome(outcome: string): { label: string; variant: Variant } {
  const [messageKey, variant = "plain"] = outcomes[outcome] ?? [];
  return { label: messageKey ? t(messageKey) : outcome, variant };
}
