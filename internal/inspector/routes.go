package inspector

import (
	"context"
	"io/fs"
	"net/http"
)

// contentSecurityPolicy allows images and audio only as data URLs, so that a result cannot cause a network request.
// frame-src is for the sandbox proxy of MCP Apps, whose port is not known when the page loads.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src 'self' data:; media-src data:; frame-src http:; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types dompurify"

func (in *Inspector) registerAPI() {
	for pattern, handler := range map[string]handler{
		"GET /api/events":                  in.handleEvents,
		"GET /api/servers/{list}":          in.handleList,
		"GET /api/servers/doctor":          in.handleDoctor,
		"GET /api/servers/review":          in.handleReview,
		"POST /api/servers/review":         in.handleAcceptReview,
		"POST /api/servers/add":            in.handleAddServer,
		"POST /api/servers/remove":         in.handleRemoveServer,
		"POST /api/servers/restart":        in.handleRestart,
		"POST /api/servers/login":          in.handleLogin,
		"POST /api/servers/watch":          in.handleWatch,
		"POST /api/call":                   in.handleCall,
		"POST /api/read":                   in.handleRead,
		"POST /api/prompt":                 in.handlePrompt,
		"POST /api/complete":               in.handleComplete,
		"POST /api/subscribe":              in.handleSubscribe,
		"GET /api/operations/{id}":         in.handleAttach,
		"POST /api/operations/{id}/cancel": in.handleCancel,
		"POST /api/answers/{id}":           in.handleAnswer,
		"POST /api/chat":                   in.handleChat,
		"GET /api/conversations":           in.handleListConversations,
		"GET /api/conversations/{id}":      in.handleGetConversation,
		"GET /api/timeline/{id}":           in.handleGetEntry,
		"POST /api/timeline/{id}/resend":   in.handleResend,
		"POST /api/timeline/clear":         in.handleClearTimeline,
		"POST /api/apps/open":              in.handleOpenApp,
		"POST /api/apps/call":              in.handleAppCall,
		"POST /api/tests/preview":          in.handlePreviewTest,
		"POST /api/tests":                  in.handleSaveTest,
	} {
		in.api.Handle(pattern, in.adaptHandler(handler))
	}
	in.mux.Handle("/api/", in.adaptHandler(in.authenticator.requireToken(in.api)))
	in.mux.Handle("/api/session", in.adaptHandler(in.authenticator.handleSession))
	in.mux.Handle("/api/socket", in.adaptHandler(in.handleSocket))
}

func (in *Inspector) registerFiles(files fs.FS) {
	for pattern, file := range map[string]struct{ name, mediaType string }{
		"GET /{$}":          {"index.html", "text/html"},
		"GET /app.js":       {"app.js", "text/javascript"},
		"GET /style.css":    {"style.css", "text/css"},
		"GET /icon.svg":     {"icon.svg", "image/svg+xml"},
		"GET /licenses.txt": {"licenses.txt", "text/plain"},
	} {
		in.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", file.mediaType+"; charset=utf-8")
			http.ServeFileFS(w, r, files, file.name)
		})
	}
}

func (in *Inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy":      contentSecurityPolicy,
		"Cache-Control":                "no-store",
		"Cross-Origin-Opener-Policy":   "same-origin",
		"Cross-Origin-Resource-Policy": "same-origin",
		"Referrer-Policy":              "no-referrer",
		"X-Content-Type-Options":       "nosniff",
		"X-Dns-Prefetch-Control":       "off",
	} {
		w.Header().Set(name, value)
	}
	if err := in.opts.Listener.ValidateOrigin(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if !isSameOrigin(r) {
		http.Error(w, "cross-origin requests are not allowed", http.StatusForbidden)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(in.ctx, cancel)()
	in.mux.ServeHTTP(w, r.WithContext(ctx))
}
