version: 1
with: ["sql store.db"]
cases:
  - name: joins two tables
    prompt: What is the name of the customer who has spent the most in total?
    expect: {contains: Mateo}
