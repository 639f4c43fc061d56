version: 1
with: ["files project"]
cases:
  - name: edits one setting
    prompt: Change the port in settings.ini to 9090.
  - name: kept the other settings
    call: files.read_text_file
    arguments: {path: settings.ini}
    expect: {matches: '(?s)host = 127.0.0.1\nport ?= ?9090\nworkers = 4.*ttl = 300'}
