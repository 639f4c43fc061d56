import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { t } from "../lib/i18n.ts";
import { Icon, type IconName } from "./Icon.tsx";

type Children = { children?: ComponentChildren };
type ButtonProps = Children & {
  id?: string;
  icon?: IconName;
  primary?: boolean;
  disabled?: boolean;
  /** If not empty, disables the button and is displayed as its tooltip. */
  disabledReason?: string;
  /** Ignores clicks, but unlike `disabled`, keeps the focus. */
  busy?: boolean;
  /** If omitted, the button submits its form. */
  onClick?(): void;
};

export function Button({ id, icon, primary, disabled, disabledReason, busy, children, onClick }: ButtonProps) {
  return (
    <button
      id={id}
      type={onClick ? "button" : "submit"}
      class={primary ? "button primary" : "button"}
      disabled={disabled || !!disabledReason}
      title={disabledReason}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function IconButton({ icon, label, onClick }: { icon: IconName; label: string; onClick(): void }) {
  return (
    <button type="button" class="icon-button" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({
  text,
  children,
  ...props
}: Pick<ButtonProps, "id" | "children" | "disabledReason"> & { text(): string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      setCopied(true);
      setTimeout(() => setCopied(false), 1200);
    } catch {
      // The Clipboard API is available only on loopback and HTTPS.
      prompt(t("Copy"), text());
    }
  };
  const icon = copied ? "check" : "copy";
  if (!children) return <IconButton icon={icon} label={t("Copy")} onClick={copy} />;
  return (
    <Button {...props} icon={icon} onClick={copy}>
      {children}
    </Button>
  );
}

/** Displays all of `url`, and a button that opens it if its scheme is http or https. */
export function ExternalLink({ url, onOpen }: { url: string; onOpen?(): void }) {
  const parsed = URL.parse(url);
  return (
    <>
      <pre class="text">{parsed?.href ?? url}</pre>
      {parsed && /^https?:$/.test(parsed.protocol) && (
        <a class="button primary start" href={parsed.href} target="_blank" rel="noopener noreferrer" onClick={onOpen}>
          {t("Open {0}", parsed.host)}
        </a>
      )}
    </>
  );
}

export function downloadFile(name: string, data: BlobPart): void {
  // application/octet-stream prevents a server's HTML or SVG from being rendered in this origin.
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export function SegmentedControl<T extends string>(props: {
  options: [T, string][];
  value: T;
  onChange(value: T): void;
}) {
  return (
    <fieldset class="segments">
      {props.options.map(([value, label]) => (
        <button
          type="button"
          key={value}
          value={value}
          aria-pressed={value === props.value}
          onClick={() => props.onChange(value)}
        >
          {label}
        </button>
      ))}
    </fieldset>
  );
}

export function SearchInput({
  value,
  label,
  onChange,
}: {
  value: string;
  label: string;
  onChange(text: string): void;
}) {
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        value={value}
        placeholder={label}
        aria-label={label}
        onInput={(e) => onChange(e.currentTarget.value)}
      />
      <kbd>/</kbd>
    </label>
  );
}

export type Variant = "success" | "warn" | "danger" | "accent" | "plain";

export function Badge({ variant = "plain", children }: Children & { variant?: Variant }) {
  return <span class={`badge ${variant}`}>{children}</span>;
}

export function ErrorMessage({ children }: Children) {
  if (!children) return null;
  return (
    <div class="error-message" role="alert">
      <Icon name="alert" />
      <div>{children}</div>
    </div>
  );
}

export function EmptyState({ icon, title, children }: Children & { icon: IconName; title: string }) {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Card({
  title,
  actions,
  children,
}: Children & { title: ComponentChildren; actions?: ComponentChildren }) {
  return (
    <section class="card">
      <header>
        <h3>{title}</h3>
        {actions}
      </header>
      <div class="card-body">{children}</div>
    </section>
  );
}

/** A collapsible section whose children are rendered only while it is open. */
export function Disclosure({
  summary,
  children,
  class: name = "",
}: Children & { summary: ComponentChildren; class?: string }) {
  const [open, setOpen] = useState(false);
  return (
    <details class={`disclosure ${name}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name={open ? "down" : "right"} />
        {summary}
      </summary>
      {open && <div class="disclosure-body">{children}</div>}
    </details>
  );
}

/** A form that Ctrl+Enter submits from any of its fields. */
export function Form({ onSubmit, children, class: name }: Children & { onSubmit(): void; class?: string }) {
  return (
    <form
      class={name}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
      onKeyDown={(event) => {
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit();
      }}
    >
      {children}
    </form>
  );
}
