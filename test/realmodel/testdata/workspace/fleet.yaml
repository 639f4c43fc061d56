openapi: 3.1.0
info: {title: Fleet, version: "1"}
servers: [{url: "http://127.0.0.1:1"}] # replaced by the address of the fake
paths:
  /shipments/{id}:
    get:
      operationId: getShipment
      summary: Get a shipment
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses: {"200": {description: The shipment}}
  /drivers/{id}:
    get:
      operationId: getDriver
      summary: Get a driver
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: The driver}}
