version: 1
with: ["sql store.db"]
cases:
  - name: queries in Chinese
    prompt: 数据库里住在成都的客户叫什么名字？
    expect: {contains: 李华}
