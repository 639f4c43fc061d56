import { signal } from "@preact/signals";
import { parse } from "./json.ts";
import { ApiSocket, ConnectionError, type RequestOptions } from "./socket.ts";

/** The authentication state of the page. */
export const access = signal<"unknown" | "granted" | "denied">("unknown");

/** The file or environment variable that contains the token. It is known once access has been denied. */
export const tokenLocation = signal("");

// The session is in localStorage because browsers send cookies to every port of a host.
const sessionKey = "patchbay.session";

let socket: ApiSocket | undefined;

/** Calls /api/session. It returns false if the credentials were rejected. */
async function fetchSession(init: RequestInit): Promise<boolean> {
  const response = await fetch("api/session", init).catch(() => undefined);
  // Any other status comes from a proxy, whose body is usually an HTML page.
  if (!response || (!response.ok && response.status !== 401)) throw new ConnectionError();
  if (response.ok) localStorage.setItem(sessionKey, (await response.json()).session);
  else tokenLocation.value = decodeURIComponent(response.headers.get("Patchbay-Token-Location") ?? "");
  return response.ok;
}

/** Exchanges the single-use code or the token for a session that expires with the process. */
export const signIn = (credentials: { code: string } | { token: string }): Promise<boolean> =>
  fetchSession({ method: "POST", body: JSON.stringify(credentials) });

/** Opens the socket, or sets `access` to "denied". A failed WebSocket handshake does not expose its status. */
export async function openSocket(): Promise<boolean> {
  socket?.close();
  const session = localStorage.getItem(sessionKey) ?? "";
  const isValid = await fetchSession({ headers: { Authorization: `Bearer ${session}` } });
  if (isValid) socket = new ApiSocket(session);
  else access.value = "denied";
  return isValid;
}

/** Sends a GET, or a POST if `body` is defined. */
export async function send(path: string, body?: unknown, options: RequestOptions = {}): Promise<string> {
  if (!socket) throw new ConnectionError();
  return socket.send(path, body, options);
}

export async function request<T>(path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  return parse(await send(path, body, { signal })) as T;
}

export const buildServerPath = (server: string, action: string): string =>
  `servers/${action}?server=${encodeURIComponent(server)}`;

/** Returns a random ID. crypto.randomUUID is unavailable over plain HTTP to a host other than loopback. */
export const createId = (): string => crypto.getRandomValues(new BigUint64Array(2)).join("-");
