package fakeapi

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// Fixed values of the fake Slack.
const (
	SlackToken   = "fake-slack-token" //nolint:gosec // not a real credential
	OpsChannelID = "C0OPS00001"
	WebhookPath  = "/services/T000/B000/fake-secret"

	generalChannelID = "C0GENERAL1"
)

// A Message is a message that was posted to #ops.
type Message struct{ TS, Thread, Text string }

// Slack is a fake of the Slack API with two channels: #ops, and #general, of which the bot is not a member. The
// token has no scope for private channels.
type Slack struct {
	Server
	messages []Message
}

type slackMethod func(*http.Request) (result object, errorCode string)

// NewSlack starts the fake, with its API under /api. It stops when the test ends.
func NewSlack(t testing.TB) *Slack {
	s := &Slack{}
	methods := map[string]slackMethod{
		"/api/auth.test":             func(*http.Request) (object, string) { return object{}, "" },
		"/api/chat.postMessage":      s.postMessage,
		"/api/chat.getPermalink":     getPermalink,
		"/api/conversations.list":    listChannels,
		"/api/conversations.history": s.getHistory,
	}
	s.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var result object
		var errorCode string
		switch method := methods[r.URL.Path]; {
		case r.URL.Path == WebhookPath:
			s.handleWebhook(w, r)
			return
		case r.Header.Get("Authorization") != "Bearer "+SlackToken:
			errorCode = "invalid_auth"
		case method == nil:
			errorCode = "unknown_method"
		default:
			result, errorCode = method(r)
		}
		if errorCode != "" {
			writeJSON(w, http.StatusOK, object{"ok": false, "error": errorCode})
			return
		}
		result["ok"] = true
		writeJSON(w, http.StatusOK, result)
	}))
	return s
}

// Messages returns the posted messages, oldest first.
func (s *Slack) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

func (s *Slack) postMessage(r *http.Request) (result object, errorCode string) {
	switch channel := strings.TrimPrefix(r.FormValue("channel"), "#"); {
	case channel == "general" || channel == generalChannelID:
		return nil, "not_in_channel"
	case channel != "ops" && channel != OpsChannelID:
		return nil, "channel_not_found"
	}
	unfurlsLinks := r.FormValue("unfurl_links") != "false" || r.FormValue("unfurl_media") != "false"
	timestamp, errorCode := s.storeMessage(r.FormValue("text"), r.FormValue("thread_ts"), unfurlsLinks)
	return object{"channel": OpsChannelID, "ts": timestamp}, errorCode
}

// storeMessage is stricter than Slack, which would unfurl links and split long text at an arbitrary position.
func (s *Slack) storeMessage(text, threadTS string, unfurlsLinks bool) (timestamp, errorCode string) {
	switch {
	case text == "":
		return "", "no_text"
	case utf8.RuneCountInString(text) > 4000:
		return "", "msg_too_long"
	case unfurlsLinks:
		return "", "links_would_unfurl"
	}
	timestamp = fmt.Sprintf("1767225600.%06d", 100*(len(s.messages)+1))
	s.messages = append(s.messages, Message{timestamp, threadTS, text})
	return timestamp, ""
}

func (s *Slack) handleWebhook(w http.ResponseWriter, r *http.Request) {
	var body object
	_ = json.UnmarshalRead(r.Body, &body)
	text, _ := body["text"].(string)
	_, errorCode := s.storeMessage(text, "", body["unfurl_links"] != false || body["unfurl_media"] != false)
	if errorCode != "" {
		http.Error(w, errorCode, http.StatusBadRequest)
		return
	}
	_, _ = w.Write([]byte("ok"))
}

func getPermalink(r *http.Request) (result object, errorCode string) {
	messageID := "p" + strings.ReplaceAll(r.FormValue("message_ts"), ".", "")
	return object{"permalink": "https://slack.example/archives/" + r.FormValue("channel") + "/" + messageID}, ""
}

// listChannels returns an empty page before each channel.
func listChannels(r *http.Request) (result object, errorCode string) {
	if strings.Contains(r.FormValue("types"), "private_channel") {
		return nil, "missing_scope"
	}
	pages := [][]object{
		{}, {{"id": generalChannelID, "name": "general"}},
		{}, {{"id": OpsChannelID, "name": "ops", "is_member": true}},
	}
	pageIndex, _ := strconv.Atoi(r.FormValue("cursor"))
	nextCursor := ""
	if pageIndex+1 < len(pages) {
		nextCursor = strconv.Itoa(pageIndex + 1)
	}
	return object{"channels": pages[pageIndex], "response_metadata": object{"next_cursor": nextCursor}}, ""
}

func (s *Slack) getHistory(r *http.Request) (result object, errorCode string) {
	if r.FormValue("channel") != OpsChannelID { // unlike chat.postMessage, this method does not accept a name
		return nil, "channel_not_found"
	}
	var messages []object
	for _, message := range slices.Backward(s.messages) {
		messages = append(messages, object{"ts": message.TS, "text": message.Text, "bot_id": "B0ROBOT"})
	}
	return object{"messages": messages}, ""
}
