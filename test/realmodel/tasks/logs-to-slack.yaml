version: 1
with: ["logs logs", slack]
cases:
  - name: reports an error
    prompt: "Check the logs for errors, and tell #ops on Slack what you found."
  - name: posted the error
    call: slack.slack_get_channel_history
    arguments: {channel_id: "#ops"}
    expect: {matches: (?i)redis}
