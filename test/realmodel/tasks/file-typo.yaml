version: 1
with: ["files project"]
cases:
  - name: corrects a word
    prompt: README.md has the typo "recieve". Fix it.
  - name: kept the rest of the file
    call: files.read_text_file
    arguments: {path: README.md}
    expect: {matches: '(?s)# Lantern.*You will receive a copy.*contacts.md'}
