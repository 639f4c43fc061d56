package triage

import (
	"testing"

	"github.com/patchbay-mcp/patchbay/internal/testutil"
	"github.com/patchbay-mcp/patchbay/test/triage/fakeapi"
)

func TestDoctorFailsUnlessServiceAcceptsToken(t *testing.T) {
	t.Parallel()
	github, slack := fakeapi.NewGitHub(t), fakeapi.NewSlack(t)
	for _, testCase := range []struct {
		server, token, expected string
		status                  int
	}{
		{"github", "", "no GitHub token", 1},
		{"github", "expired-token", "invalid or has expired", 1},
		{"github", fakeapi.GitHubToken, "accepts the token", 0},
		{"github --repo acme/shop", fakeapi.GitHubToken, "can read the issues of acme/shop", 0},
		{"github --repo acme/private", fakeapi.GitHubToken, "404", 1},
		{"slack", "", "no Slack token", 1},
		{"slack", "expired-token", "invalid or has expired", 1},
		{"slack", fakeapi.SlackToken, "accepts the token", 0},
	} {
		user := newUser(t, github.URL, testCase.token, slack.URL, testCase.token)
		result := user.Run("doctor", "--with", "service="+testCase.server, "service")
		testutil.AssertContains(t, result.Stdout, testCase.expected)
		if result.Status != testCase.status {
			t.Errorf("%+v: exit status %d\n%s", testCase, result.Status, result.Stdout)
		}
	}
}
