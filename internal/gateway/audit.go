package gateway

import (
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/internal/gateway/auth"
	"github.com/patchbay-mcp/patchbay/internal/rawjson"
	"github.com/patchbay-mcp/patchbay/internal/text"
)

const auditFormatVersion = 1

// An auditRecord is one line of the audit log. It contains no credentials, arguments or results.
type auditRecord struct {
	Version      int       `json:"version"`
	Time         time.Time `json:"time"`
	Principal    string    `json:"token,omitempty"`
	Client       string    `json:"client,omitempty"`
	Address      string    `json:"address,omitempty"`
	ForwardedFor string    `json:"forwardedFor,omitempty"` // as sent, since only a proxy can vouch for it
	Method       string    `json:"method"`
	Server       string    `json:"server"`
	Name         string    `json:"name,omitempty"`
	Outcome      string    `json:"outcome"`
	Reason       string    `json:"reason,omitempty"`
	DurationMS   float64   `json:"ms"`
}

func (g *Gateway) auditCall(r *request, t *target, o outcome, start time.Time, duration time.Duration) {
	g.writeAuditRecord(r.remoteAddr, r.header, auditRecord{
		Time:       start.UTC(),
		Principal:  r.caller.Principal,
		Client:     text.Truncate(r.getClientName(), 200),
		Method:     text.Truncate(r.Method, 200),
		Server:     t.server,
		Name:       text.Truncate(g.opts.Redactor.String(t.subject), 1000),
		Outcome:    o.String(),
		DurationMS: float64(duration.Microseconds()) / 1000,
	})
}

// recordRejection updates the metrics and the audit log for a request whose credential was rejected.
func (g *Gateway) recordRejection(r *http.Request, rejection *auth.Error) {
	g.metrics.rejectedCredentials.Inc()
	if g.opts.Audit != nil {
		g.writeAuditRecord(r.RemoteAddr, r.Header, auditRecord{
			Time:      time.Now().UTC(),
			Principal: rejection.Principal,
			Method:    text.Truncate(g.opts.Redactor.String(r.Method+" "+r.URL.Path), 200),
			Outcome:   "unauthorized",
			Reason:    rejection.Message,
		})
	}
}

func (g *Gateway) writeAuditRecord(remoteAddr string, header http.Header, record auditRecord) {
	record.Version = auditFormatVersion
	record.Address, _, _ = net.SplitHostPort(remoteAddr)
	// A proxy appends the address that it saw, so the end of a long list is the reliable part.
	forwardedFor := strings.Join(header["X-Forwarded-For"], ", ")
	record.ForwardedFor = forwardedFor[max(len(forwardedFor)-200, 0):]
	_, _ = g.opts.Audit.Write(append(rawjson.Marshal(record), '\n')) // the writer reports its own errors
}
