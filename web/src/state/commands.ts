// Builds the command lines that the page offers to copy.
import { t } from "../lib/i18n.ts";
import { buildCallArguments, buildCommandLine } from "../lib/shell.ts";
import type { ToolCall } from "./operation.ts";
import { about, findServer, type Server } from "./servers.ts";
import type { AgentEvent } from "./transcript.ts";

/** A command line, or the reason that no equivalent command exists. */
export type Command = { text: string } | { error: string };

const containsRedaction = (value: unknown): boolean => /\[redacted[:\]]/i.test(JSON.stringify(value) ?? "");

/** Returns the flags that select the servers with `names`, or undefined if no flags select one of them. */
function getServerFlags(names: string[]): string[] | undefined {
  const selected = [...new Set(names)].map(findServer);
  if (!selected.every((server): server is Server => !!(server?.flags ?? server?.source))) return undefined;
  if (selected.every((server) => !server.flags)) return [];
  // Any --with or --config flag disables the default config files, so their servers need a flag too.
  const flagLists = selected.map((server) => server.flags ?? ["--config", server.source]);
  const pairs = flagLists.flatMap((flags) => flags.flatMap((flag, i) => (i % 2 ? [] : [[flag, flags[i + 1] ?? ""]])));
  return [...new Map(pairs.map((pair) => [pair.join(" "), pair])).values()].flat();
}

function buildCommand(serverNames: string[], getWords: (flags: string[]) => string[]): Command {
  const flags = getServerFlags(serverNames);
  if (!flags) return { error: t("No command can start this server. Save it in a config file first.") };
  const words = getWords(flags);
  if (containsRedaction(words)) return { error: t("The command would contain a redacted credential.") };
  return { text: buildCommandLine(about.value?.directory ?? ".", words) };
}

export const buildCallCommand = ({ server, tool, arguments: args }: ToolCall): Command =>
  buildCommand([server], (flags) => ["call", ...flags, ...buildCallArguments(server, tool, args)]);

export function buildReplayCommand(conversationId: string, results: AgentEvent[]): Command {
  // These calls all ran in the conversation, and a replay makes no others.
  const tools = new Set(results.map(({ server, tool }) => `--allow=${server}.${tool}`));
  const serverNames = results.map(({ server = "" }) => server);
  return buildCommand(serverNames, (flags) => ["replay", conversationId, ...flags, ...tools]);
}
