// URI templates (RFC 6570), for variables whose values are strings.
import { parseTemplate } from "url-template";

export function listVariables(template: string): string[] {
  const expressions = [...template.matchAll(/\{[+#./;?&]?([^{}]+)\}/g)];
  const names = expressions.flatMap(([, list = ""]) => list.split(",").map((name) => name.replace(/(\*|:\d+)$/, "")));
  return [...new Set(names)];
}

export function expandTemplate(template: string, values: Record<string, string>): string {
  const entries = Object.entries(values).map(([name, value]) => [name, value.toWellFormed()]);
  return parseTemplate(template).expand(Object.setPrototypeOf(Object.fromEntries(entries), null));
}
