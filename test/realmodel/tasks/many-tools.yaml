version: 1
config: catalog.json # demo, and 240 generated tools on six servers
cases:
  - name: finds one tool among hundreds
    prompt: Get invoice 8841, and tell me the amount that is due.
    expect: {matches: "1,?275"}
