/* The licences of the bundled libraries are in licenses.txt. */
var o=new URLSearchParams(location.search).get("host")??"",t="ui/notifications/sandbox-",s=document.createElement("iframe");s.sandbox.add("allow-scripts","allow-forms");addEventListener("message",({source:n,origin:r,data:e})=>{let a=String(e?.method).startsWith(t);n===parent&&r===o?e.method===`${t}resource-ready`?(s.srcdoc=e.params.html,document.body.append(s)):s.contentWindow?.postMessage(e,"*"):
n===s.contentWindow&&!a&&parent.postMessage(e,o)});parent.postMessage({jsonrpc:"2.0",method:`${t}proxy-ready`,params:{}},o);
