version: 1
with: [demo, "files project"]
cases:
  - name: moves a value between servers
    prompt: Save the email address of user 002 in the file email.txt.
  - name: wrote the address
    call: files.read_text_file
    arguments: {path: email.txt}
    expect: {contains: bob@example.com}
