// Preloaded (node --require) into the conformance suite, whose mock servers
// would otherwise listen on every interface.
"use strict";
const net = require("node:net");

const host = "127.0.0.1";
const listen = net.Server.prototype.listen;

net.Server.prototype.listen = function (...args) {
  const [first] = args;
  const isOptions = typeof first === "object" && first !== null;
  if (isOptions ? !("port" in first) : typeof first === "string" && Number.isNaN(Number(first))) {
    return listen.apply(this, args); // a pipe or a handle
  }
  const options = isOptions ? first : { port: typeof first === "function" ? 0 : Number(first ?? 0) };
  const callback = args.find((arg) => typeof arg === "function");
  // With a host, listen looks the name up and binds a tick later, but the suite
  // reads address() at once. _listen2 is the step after that lookup.
  if (callback) this.once("listening", callback);
  this._listen2(host, options.port ?? 0, 4, options.backlog);
  return this;
};
