version: 1
with: ["logs logs"]
cases:
  - name: finds a line
    prompt: According to the logs, what is the name of the archive that the backup made?
    expect: {contains: snapshot-7731}
