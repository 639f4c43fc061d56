// The sandbox proxy of MCP Apps. It runs on its own origin, loads the view into an inner frame, and forwards messages
// between the view and the inspector page. The view inherits this document's Content-Security-Policy.

const hostOrigin = new URLSearchParams(location.search).get("host") ?? "";
const reservedPrefix = "ui/notifications/sandbox-";

// Without allow-same-origin the view has an opaque origin, so it cannot access this document or another app.
const view = document.createElement("iframe");
view.sandbox.add("allow-scripts", "allow-forms");

addEventListener("message", ({ source, origin, data }) => {
  const isReserved = String(data?.method).startsWith(reservedPrefix);
  if (source === parent && origin === hostOrigin) {
    if (data.method === `${reservedPrefix}resource-ready`) {
      view.srcdoc = data.params.html;
      document.body.append(view);
    } else {
      view.contentWindow?.postMessage(data, "*");
    }
  } else if (source === view.contentWindow && !isReserved) {
    parent.postMessage(data, hostOrigin);
  }
});

parent.postMessage({ jsonrpc: "2.0", method: `${reservedPrefix}proxy-ready`, params: {} }, hostOrigin);

export {};
