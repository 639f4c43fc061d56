// Multiplexes all API requests over one WebSocket. A browser opens at most six HTTP connections to a host, so
// with one connection per request, six pending calls would block the page.
import { t } from "./i18n.ts";

export type RequestOptions = {
  signal?: AbortSignal;
  /** Receives each line of a streamed response. */
  onLine?(line: string): void;
};

type PendingRequest = RequestOptions & PromiseWithResolvers<string>;

export class ConnectionError extends Error {
  constructor() {
    super(t("Patchbay is not reachable. Check that it is still running."));
  }
}

/** The status of a message that carries one line of a response that is still open. */
const partialStatus = 0;

export class ApiSocket {
  #socket: WebSocket;
  #opened = Promise.withResolvers<void>();
  #pending = new Map<number, PendingRequest>();
  #lastId = 0;

  constructor(session: string) {
    // A browser cannot set headers on a WebSocket, so the session is sent as a subprotocol.
    this.#socket = new WebSocket("api/socket", ["patchbay", session]);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.#opened.resolve();
    this.#socket.onmessage = ({ data }) => this.#receive(new TextDecoder().decode(data));
    this.#socket.onclose = () => {
      this.#opened.resolve();
      for (const request of this.#pending.values()) request.reject(new ConnectionError());
    };
  }

  /** Sends a GET, or a POST if `body` is defined, and returns the response text that was not streamed. */
  async send(path: string, body: unknown, options: RequestOptions): Promise<string> {
    const { signal } = options;
    await this.#opened.promise;
    signal?.throwIfAborted();
    if (this.#socket.readyState !== WebSocket.OPEN) throw new ConnectionError();
    const id = ++this.#lastId;
    const request = { ...options, ...Promise.withResolvers<string>() };
    const abort = () => {
      this.#socket.send(JSON.stringify({ id, cancel: true }));
      request.reject(signal?.reason);
    };
    this.#pending.set(id, request);
    signal?.addEventListener("abort", abort);
    this.#socket.send(JSON.stringify({ id, path: `/api/${path}`, body }));
    try {
      return await request.promise;
    } finally {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", abort);
    }
  }

  close(): void {
    this.#socket.close();
  }

  /** Handles a message of the form "ID STATUS TEXT". */
  #receive(message: string): void {
    const [header = "", id, status] = message.match(/^(\d+) (\d+) /) ?? [];
    const request = this.#pending.get(Number(id));
    const text = message.slice(header.length);
    if (Number(status) === partialStatus) request?.onLine?.(text);
    else if (Number(status) < 300) request?.resolve(text);
    else request?.reject(new Error(text.trim()));
  }
}
