version: 1
with: ["fleet=openapi fleet.yaml"]
cases:
  - name: follows an ID between two operations
    prompt: What is the phone number of the driver of shipment 5012?
    expect: {contains: 555-0142}
