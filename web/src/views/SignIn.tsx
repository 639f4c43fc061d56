import { useState } from "preact/hooks";
import { signIn, tokenLocation } from "../lib/api.ts";
import { getErrorMessage } from "../lib/format.ts";
import { t } from "../lib/i18n.ts";
import { connect } from "../state/live.ts";
import { Button, EmptyState, ErrorMessage, Form } from "../ui/controls.tsx";

export function SignIn() {
  const [token, setToken] = useState("");
  const [errorMessage, setErrorMessage] = useState("");
  const submit = async () => {
    try {
      if (await signIn({ token: token.trim() })) connect();
      else setErrorMessage(t("The token is incorrect."));
    } catch (error) {
      setErrorMessage(getErrorMessage(error));
    }
  };
  return (
    <EmptyState icon="lock" title={t("This page is locked")}>
      <p>{t("The link that Patchbay prints works once. Restart it for a new link, or enter the token from:")}</p>
      <code class="prose">{tokenLocation.value}</code>
      <Form class="row" onSubmit={submit}>
        <input
          id="token"
          type="password"
          autocomplete="off"
          aria-label={t("Token")}
          placeholder={t("Token")}
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
        <Button id="unlock" primary>
          {t("Unlock")}
        </Button>
      </Form>
      <ErrorMessage>{errorMessage}</ErrorMessage>
    </EmptyState>
  );
}
