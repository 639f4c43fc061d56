/**
 * Files each error in the logs as a GitHub issue, unless one exists, and posts a report to Slack.
 * @param {string} [repo=acme/shop] The repository, as OWNER/NAME.
 * @param {string} [channel=#ops] The Slack channel.
 * @param {string} [since] The time range to read, such as 25h. The default is everything.
 * @param {integer} [limit=20] The maximum number of errors to file in one run.
 */
export async function main({ repo, channel, since, limit }) {
  const summary = await tools.logs.summarize_logs({ since, limit });
  const lines = [];
  let failureCount = 0;
  for (const group of summary.groups) {
    const label = `${formatCode(truncate(group.template, 150))} (${group.count}×)`;
    try {
      const { status, url } = await fileIssue(repo, group);
      lines.push(`- **${status}**: ${label} ${url ?? ""}`);
    } catch (error) {
      failureCount++;
      lines.push(`- **Not filed**: ${label}: ${formatCode(error.message)}`);
    }
  }
  if (summary.omittedGroups > 0) lines.push(`- ${summary.omittedGroups} more errors exceeded the limit of ${limit}.`);
  for (const warning of summary.warnings ?? []) lines.push(`- Warning: ${formatCode(warning)}`);

  const heading = `Log triage: ${summary.matched} error entries in ${summary.groups.length} groups`;
  const report = [`**${heading}**`, ...lines].join("\n");
  await tools.slack.slack_post_message({ channel_id: channel, text: report, repeat: true });
  if (failureCount > 0) throw new Error(`${failureCount} errors were not filed:\n${report}`);
  return report;
}

/** Files group. create_issue returns the existing issue that has one of the group's fingerprints, if any. */
async function fileIssue(repository, group) {
  const [owner, repo] = repository.split("/");
  const issue = {
    owner,
    repo,
    title: truncate(group.template, 120),
    body: formatIssueBody(group),
    fingerprints: group.fingerprints.slice(0, 200),
  };
  const result = await tools.github.create_issue(issue);
  if (result.dryRun) return { status: "Dry run" };
  if (result.created) return { status: "New", url: result.html_url };
  if (!result.closed_at) return { status: "Known", url: result.html_url };
  if (!(Date.parse(group.last.time) > Date.parse(result.closed_at))) return { status: "Closed", url: result.html_url };
  const body = `Regression of #${result.number}.\n\n${issue.body}`;
  const refiled = await tools.github.create_issue({ ...issue, body, refile: true });
  return { status: "Regression", url: refiled.html_url };
}

function formatIssueBody({ count, first, last, sample }) {
  const formatLocation = ({ file, line, time }) => `${formatCode(`${file}:${line}`)} ${time ?? ""}`;
  // Log text is untrusted, so the fence is longer than any run of backticks in it.
  const fence = "`".repeat(Math.max(2, ...(sample.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return [
    `- Count: ${count}`,
    `- First: ${formatLocation(first)}`,
    `- Last: ${formatLocation(last)}`,
    `\n${fence}\n${sample}\n${fence}`,
  ].join("\n");
}

function formatCode(text) {
  return `\`${text.replace(/[`\s]+/g, " ")}\``;
}

function truncate(text, maxLength) {
  const characters = [...text];
  return characters.length > maxLength ? `${characters.slice(0, maxLength).join("")}…` : text;
}
