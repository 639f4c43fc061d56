version: 1
with: ["sql --write store.db"]
cases:
  - name: updates a row
    prompt: Mark order 12 as shipped.
  - name: changed only that row
    call: sql.execute_sql
    arguments: {sql: "SELECT group_concat(id) AS ids FROM orders WHERE status = 'shipped'"}
    expect: {contains: '"11,12,13"'}
