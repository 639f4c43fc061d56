// Preloaded by `node --test`: provides a DOM, and compiles JSX, which Node does not.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { GlobalRegistrator } from "@happy-dom/global-registrator";
import { transformSync } from "esbuild";

registerHooks({
  load(url, context, nextLoad) {
    if (!url.endsWith(".tsx")) return nextLoad(url, context);
    const options = { loader: "tsx", jsx: "automatic", jsxImportSource: "preact" } as const;
    const { code } = transformSync(readFileSync(new URL(url), "utf8"), options);
    return { format: "module", source: code, shortCircuit: true };
  },
});
GlobalRegistrator.register({ url: "http://localhost/" });
