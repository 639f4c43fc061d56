version: 1
with: ["sql store.db"]
cases:
  - name: sums a column
    prompt: What is the total value of all pending orders?
    expect: {contains: "940"}
