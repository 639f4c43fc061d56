version: 1
with: ["files project"]
cases:
  - name: copies a value to a new file in Chinese
    prompt: 读取 docs/meeting.md，把负责人的名字写到 owner.txt 里。
  - name: wrote the name
    call: files.read_text_file
    arguments: {path: owner.txt}
    expect: {contains: 王小雨}
