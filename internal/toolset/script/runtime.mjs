// @ts-check
/**
 * Defines the globals of a script, and returns the functions that vm.go calls.
 * @param {Record<string, Function>} host the functions in host_functions.go
 * @param {{numberMarker: string, maxConcurrentCalls: number, args: string, servers: string[]}} config
 */
(host, config) => {
  const { parse: nativeParse, stringify: nativeStringify } = JSON;
  // biome-ignore lint/security/noGlobalEval: reads a top-level const, which is not a property of globalThis
  const evaluateGlobally = eval;
  const { numberMarker, maxConcurrentCalls } = config;

  /** A number that a double cannot represent. Arithmetic rounds it; converting it to text or JSON keeps its digits. */
  class ExactDecimal extends Number {
    #digits;
    /** @param {string} digits */
    constructor(digits) {
      super(digits);
      this.#digits = digits;
    }
    toString() {
      return this.#digits;
    }
    toJSON() {
      return numberMarker + this.#digits;
    }
  }

  /** @type {(prototype: object, toJSON: (this: any) => unknown) => void} */
  const defineToJSON = (prototype, toJSON) => {
    Object.defineProperty(prototype, "toJSON", { value: toJSON, writable: true, configurable: true });
  };
  defineToJSON(BigInt.prototype, function () {
    return numberMarker + this;
  });
  defineToJSON(Map.prototype, function () {
    return Object.fromEntries(this);
  });
  defineToJSON(Set.prototype, function () {
    return [...this];
  });
  defineToJSON(Error.prototype, function () {
    return String(this);
  });

  /** @type {(value: any) => any} */
  const reviveNumbers = (value) => {
    if (typeof value === "string" && value.startsWith(numberMarker)) {
      const digits = value.slice(numberMarker.length);
      return /[.eE]/.test(digits) ? new ExactDecimal(digits) : BigInt(digits);
    }
    if (Array.isArray(value)) {
      for (let i = 0; i < value.length; i++) value[i] = reviveNumbers(value[i]);
    } else if (typeof value === "object" && value !== null) {
      for (const key of Object.keys(value)) value[key] = reviveNumbers(value[key]);
    }
    return value;
  };

  /** @type {(markedJSON: string, hasMarkers: boolean) => any} */
  const decode = (markedJSON, hasMarkers) => {
    const value = nativeParse(markedJSON);
    return hasMarkers ? reviveNumbers(value) : value;
  };

  /**
   * Lets a script read the array rows of a {columns, rows} result by column name, as row.id.
   * @type {(result: any) => any}
   */
  const addColumnGetters = (result) => {
    if (!Array.isArray(result?.columns) || !Array.isArray(result.rows)) return result;
    const prototype = Object.create(Array.prototype);
    for (const [index, name] of result.columns.entries()) {
      if (typeof name !== "string" || name in prototype || /^\d+$/.test(name)) continue;
      Object.defineProperty(prototype, name, {
        get() {
          return this[index];
        },
        set(value) {
          this[index] = value;
        },
      });
    }
    for (const row of result.rows) if (Array.isArray(row)) Object.setPrototypeOf(row, prototype);
    return result;
  };

  JSON.parse = (/** @type {any} */ text, /** @type {any} */ reviver) => {
    // Scripts often parse a result that is already parsed.
    if (Array.isArray(text) || text?.constructor === Object) return text;
    const markedJSON = host.markNumbers(String(text));
    if (markedJSON === null) return nativeParse(text, reviver);
    if (typeof reviver !== "function") return decode(markedJSON, true);
    return nativeParse(markedJSON, function (key, value) {
      return reviver.call(this, key, typeof value === "string" ? reviveNumbers(value) : value);
    });
  };

  JSON.stringify = (/** @type {any} */ value, /** @type {any} */ replacer, /** @type {any} */ indent) => {
    /** @type {(this: any, key: string, converted: unknown) => unknown} */
    function replaceOriginal(key, converted) {
      const isMarked = typeof converted === "string" && converted.startsWith(numberMarker);
      const replaced = replacer.call(this, key, isMarked ? this[key] : converted);
      const isExact = typeof replaced === "bigint" || replaced instanceof ExactDecimal;
      return isExact ? numberMarker + String(replaced) : replaced;
    }
    const markedJSON = nativeStringify(value, typeof replacer === "function" ? replaceOriginal : replacer, indent);
    return markedJSON?.includes(numberMarker) ? host.unmarkNumbers(markedJSON) : markedJSON;
  };

  /**
   * @typedef {{resolve: Function, reject: Function, error: Error, name: string, input: string, asText: boolean}}
   *   PendingCall
   */
  /** @type {Map<number, PendingCall>} */
  const pendingCalls = new Map();
  let lastCallID = 0;
  let lastStartedID = 0;
  let runningCount = 0;

  // Calls wait here and not in the host, so that their arguments count towards the memory limit.
  const startQueuedCalls = () => {
    while (runningCount < maxConcurrentCalls && lastStartedID < lastCallID) {
      const call = /** @type {PendingCall} */ (pendingCalls.get(++lastStartedID));
      runningCount++;
      host.startCall(lastStartedID, call.name, call.input, call.asText);
      call.input = "";
    }
  };

  /** @type {(name: string, input?: object, options?: any) => Promise<any>} */
  const callTool = (name, input, options) => {
    const error = new Error(); // records the line of the call
    const { promise, resolve, reject } = Promise.withResolvers();
    const asText = options?.text === true;
    const call = { resolve, reject, error, name: String(name), input: String(nativeStringify(input ?? {})), asText };
    host.checkCallCount(lastCallID + 1);
    pendingCalls.set(++lastCallID, call);
    startQueuedCalls();
    return promise;
  };

  /**
   * @param {string | symbol} key
   * @returns {key is string}
   */
  const isToolName = (key) => typeof key === "string" && key !== "then" && key !== "toJSON";

  /** @type {(name: string) => any} */
  const createToolPath = (name) =>
    new Proxy((/** @type {object} */ input, /** @type {unknown} */ options) => callTool(name, input, options), {
      get: (_, key) => (isToolName(key) ? createToolPath(`${name}.${key}`) : undefined),
    });

  /** @type {Map<number, Function>} */
  const timers = new Map();
  let lastTimerID = 0;

  /** @type {(value: unknown) => string} */
  const format = (value) => {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return JSON.stringify(value);
    } catch {
      return String(value); // a cyclic value
    }
  };
  const log = (/** @type {unknown[]} */ ...values) => {
    host.log(values.map(format).join(" "), false);
  };
  const logError = (/** @type {unknown[]} */ ...values) => {
    host.log(values.map(format).join(" "), true);
  };

  /** @type {(value: any) => any} */
  const clone = (value) => {
    if (typeof value !== "object" || value === null || value instanceof ExactDecimal) return value;
    if (value instanceof Date) return new Date(value);
    if (value instanceof Map) return new Map(clone([...value]));
    if (value instanceof Set) return new Set(clone([...value]));
    return Array.isArray(value) ? value.map(clone) : Object.fromEntries(clone(Object.entries(value)));
  };

  Object.assign(globalThis, {
    structuredClone: clone,
    args: JSON.parse(config.args),
    callTool,
    console: { log, info: log, warn: logError, error: logError, debug: log, table: log, dir: log },
    tools: new Proxy(Object.fromEntries(config.servers.map((/** @type {string} */ name) => [name, true])), {
      get: (_, key) => (isToolName(key) ? createToolPath(key) : undefined),
    }),
    readResult: (/** @type {string} */ handle) => JSON.parse(host.readResult(String(handle))),
    toCSV: (/** @type {any} */ rows, /** @type {unknown} */ options) => {
      // JSON omits undefined values, which would drop or reorder their columns.
      const firstKeys = rows?.[0]?.constructor === Object ? Object.keys(rows[0]) : [];
      return host.formatCSV(String(nativeStringify(rows)), nativeStringify(options ?? {}), nativeStringify(firstKeys));
    },
    parseCSV: (/** @type {any} */ text, /** @type {unknown} */ options) => {
      const content = text?.content ?? text; // the result of files.read_text_file
      if (typeof content !== "string") {
        throw new TypeError(`parseCSV expects a string, not ${format(text).slice(0, 80)}`);
      }
      return nativeParse(host.parseCSV(content, nativeStringify(options ?? {})));
    },
    setTimeout: (/** @type {Function} */ callback, milliseconds = 0, /** @type {unknown[]} */ ...values) => {
      host.startTimer(++lastTimerID, String(Number(milliseconds) || 0));
      timers.set(lastTimerID, () => callback(...values));
      return lastTimerID;
    },
    clearTimeout: (/** @type {number} */ id) => {
      if (timers.delete(id)) host.stopTimer(id);
    },
  });

  /** @type {(error: any) => void} */
  const reportFailure = (error) => host.fail(format(error), String(error?.stack ?? ""));

  return {
    /**
     * Awaits the script and then its entry function, if any, and reports the result to the host.
     * @param {Promise<any>} completion
     * @param {boolean} isGlobalCode whether completion resolves to {value}
     */
    async awaitScript(completion, isGlobalCode) {
      try {
        let value = isGlobalCode ? await (await completion).value : await completion;
        const entryExpression = isGlobalCode && typeof value !== "function" ? host.findEntry(value === undefined) : "";
        const entry = entryExpression ? evaluateGlobally(entryExpression) : value;
        if (typeof entry === "function") value = await entry(Reflect.get(globalThis, "args"));
        if (typeof value === "string") host.finish(value, false);
        else host.finish(JSON.stringify(value) ?? "", value !== undefined);
      } catch (error) {
        reportFailure(error);
      }
    },
    /** @type {(id: number, isOK: boolean, payload: string, hasMarkers: boolean) => void} */
    settleCall(id, isOK, payload, hasMarkers) {
      const call = /** @type {PendingCall} */ (pendingCalls.get(id));
      pendingCalls.delete(id);
      runningCount--;
      if (typeof payload !== "string") throw null; // the engine could not allocate it
      try {
        if (isOK) call.resolve(addColumnGetters(decode(payload, hasMarkers)));
        else call.reject(Object.assign(call.error, { message: payload }));
      } catch (error) {
        call.reject(error);
      }
    },
    endTurn() {
      // The engine drops promise jobs silently when memory is exhausted. This allocation then throws.
      new ArrayBuffer(8192);
      startQueuedCalls();
    },
    /** @param {number} id */
    fireTimer(id) {
      const callback = timers.get(id);
      timers.delete(id);
      callback?.();
    },
  };
};
