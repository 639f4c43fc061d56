import { useEffect, useState } from "preact/hooks";
import { buildServerPath, request, send } from "../lib/api.ts";
import { escapeInvisible, getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { formatJson, type Json } from "../lib/json.ts";
import { Diff } from "../result/Diff.tsx";
import type { Server } from "../state/servers.ts";
import { Button, Card, ErrorMessage } from "../ui/controls.tsx";

type Change = { kind: string; name?: string; path?: string; message: string; before?: Json; after?: Json };
type Review = { digest: string; changes: Change[] | null };

function prefixLines(prefix: string, value: Json | undefined): string[] {
  if (value === undefined) return [];
  return (typeof value === "string" ? value : formatJson(value)).split("\n").map((line) => prefix + line);
}

/** Shows how the definitions of `server` differ from the recorded ones, and lets the user accept them. */
export function DefinitionReview({ server }: { server: Server }) {
  const [review, setReview] = useState<Review>();
  const [errorMessage, setErrorMessage] = useState("");
  const showError = (error: unknown) => setErrorMessage(getErrorMessage(error));
  const loadReview = () => request<Review>(buildServerPath(server.name, "review")).then(setReview, showError);
  useEffect(() => {
    loadReview();
  }, [server.revision, server.unreviewedCount]);
  const accept = async () => {
    setErrorMessage("");
    await send(buildServerPath(server.name, "review"), { digest: review?.digest }).catch(showError);
    await loadReview();
  };
  return (
    <Card title={t("Review changes")}>
      <div class="stack review">
        <p class="muted">{t("These definitions differ from those recorded on first use or at the last review.")}</p>
        {review?.changes?.map(({ kind, name, path, message, before, after }, index) => (
          <div key={index} class="block">
            <p class="prose">
              <strong>{escapeInvisible([kind, name, path].filter(Boolean).join(" "))}</strong>{" "}
              {before === undefined && after === undefined && escapeInvisible(message)}
            </p>
            <Diff text={[...prefixLines("-", before), ...prefixLines("+", after)].join("\n")} />
          </div>
        ))}
        <ErrorMessage>{errorMessage}</ErrorMessage>
        <div class="row">
          <Button id="accept-review" primary disabled={!review?.changes?.length} onClick={accept}>
            {t("Accept changes")}
          </Button>
        </div>
      </div>
    </Card>
  );
}
