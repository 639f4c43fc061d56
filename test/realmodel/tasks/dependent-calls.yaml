version: 1
with: [demo]
cases:
  - name: adds two values that it has looked up
    prompt: Look up users 001 and 003, and add their ages together.
    expect: {contains: "70"}
