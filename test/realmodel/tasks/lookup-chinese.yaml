version: 1
with: [demo]
cases:
  - name: looks up a user in Chinese
    prompt: 用户 003 的邮箱是什么？
    expect: {contains: zhangsan@example.com}
