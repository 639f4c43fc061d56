version: 1
with: [demo]
cases:
  - name: looks up a user
    prompt: Which city does user 002 live in?
    expect: {contains: Toronto}
