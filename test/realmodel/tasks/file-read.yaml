version: 1
with: ["files project"]
cases:
  - name: follows a reference between files
    prompt: Read README.md, and find the phone extension of the support contact.
    expect: {contains: "4417"}
