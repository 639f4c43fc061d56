package github

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/patchbay-mcp/patchbay/internal/builtin"
	"github.com/patchbay-mcp/patchbay/internal/builtin/webapi"
)

// enumValues maps an argument name to its allowed values.
type enumValues map[string][]any

func newReadTool[In any](c *client, name, description string, enums enumValues) *mcp.Tool {
	return newTool[In](c, name, description, builtin.ReadOnly(true), enums)
}

// newTool builds a tool definition from the argument struct In. With --repo, owner and repo are optional.
func newTool[In any](c *client, name, description string, hints *mcp.ToolAnnotations, enums enumValues) *mcp.Tool {
	schema := builtin.Schema[In]()
	for argument, values := range enums {
		schema.Properties[argument].Enum = values
	}
	if c.allowedRepo != "" && schema.Properties["repo"] != nil {
		schema.Required = slices.DeleteFunc(schema.Required, func(argument string) bool {
			return argument == "owner" || argument == "repo"
		})
		schema.Properties["owner"].Description = "optional"
		schema.Properties["repo"].Description = "optional; always " + c.allowedRepo
	}
	return &mcp.Tool{Name: name, Description: description, Annotations: hints, InputSchema: schema}
}

// addReadTools registers the read-only tools. Small models are shown only the first sentence of a description.
func addReadTools(server *mcp.Server, c *client) {
	directions := []any{"asc", "desc"}
	states := []any{"open", "closed", "all"}

	webapi.AddTool(server, newReadTool[searchRepositoriesArgs](c, "search_repositories",
		"Search for repositories.", nil), c.searchRepositories)
	webapi.AddTool(server, newReadTool[searchIssuesArgs](c, "search_issues",
		"Search open and closed issues by a few keywords. Every word must match, so do not pass a whole log line. "+
			"New issues are indexed after a delay.",
		enumValues{"order": directions, "sort": {
			"comments", "reactions", "reactions-+1", "reactions--1", "reactions-smile", "reactions-thinking_face",
			"reactions-heart", "reactions-tada", "interactions", "created", "updated",
		}}), c.searchIssues)
	webapi.AddTool(server, newReadTool[searchArgs](c, "search_code",
		"Search source code on default branches.", enumValues{"order": directions}), c.searchCode)

	webapi.AddTool(server, newReadTool[issueArgs](c, "get_issue",
		"Read one issue with its full body.", nil), c.getIssue)
	webapi.AddTool(server, newReadTool[issueCommentsArgs](c, "get_issue_comments",
		"Read the comments on an issue or pull request, oldest first.", nil), c.getIssueComments)
	webapi.AddTool(server, newReadTool[listIssuesArgs](c, "list_issues",
		"List issues, by default the open ones, newest first. Pull requests are excluded.",
		enumValues{"direction": directions, "state": states, "sort": {"created", "updated", "comments"}}), c.listIssues)

	builtin.AddTool(server, newReadTool[fileContentsArgs](c, "get_file_contents",
		"Read a file or list a directory of a GitHub repository.", nil), c.getFileContents)
	webapi.AddTool(server, newReadTool[listCommitsArgs](c, "list_commits",
		"List the commits of a branch, newest first.", nil), c.listCommits)

	webapi.AddTool(server, newReadTool[listPullRequestsArgs](c, "list_pull_requests",
		"List pull requests, by default the open ones, newest first.",
		enumValues{"direction": directions, "state": states,
			"sort": {"created", "updated", "popularity", "long-running"}}),
		c.listPullRequests)
	webapi.AddTool(server, newReadTool[pullRequestArgs](c, "get_pull_request",
		"Read one pull request.", nil), c.getPullRequest)
	webapi.AddTool(server, newReadTool[pullRequestPageArgs](c, "get_pull_request_files",
		"List the files that a pull request changes, with their patches.", nil), c.getPullRequestFiles)
	webapi.AddTool(server, newReadTool[pullRequestPageArgs](c, "get_pull_request_comments",
		"Read the line comments of a pull request.", nil), c.getPullRequestComments)
	webapi.AddTool(server, newReadTool[pullRequestPageArgs](c, "get_pull_request_reviews",
		"Read the reviews of a pull request.", nil), c.getPullRequestReviews)
}

func addWriteTools(server *mcp.Server, c *client) {
	webapi.AddTool(server, newTool[createIssueArgs](c, "create_issue",
		"File one GitHub issue for one problem, with its fingerprints if any, unless it exists, and return its link. "+
			"An issue with one of the fingerprints (or the same title, when none is given) is returned with "+
			"duplicate: true. "+
			"If that issue is closed, pass refile only if the error occurred after its closed_at.",
		webapi.NewWriteAnnotations(false, true), nil), newIssueCreator(c).createIssue)
	webapi.AddTool(server, newTool[updateIssueArgs](c, "update_issue",
		"Edit, close or reopen an existing issue. Each argument replaces the current value.",
		webapi.NewWriteAnnotations(true, true), enumValues{"state": {"open", "closed"}}), c.updateIssue)
	webapi.AddTool(server, newTool[addCommentArgs](c, "add_issue_comment",
		"Add a comment to an existing issue or pull request.", webapi.NewWriteAnnotations(false,
			false), nil), c.addComment)
}
