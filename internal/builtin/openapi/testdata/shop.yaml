openapi: 3.0.3
info: {title: Shop, version: "1"}
servers:
  - url: http://127.0.0.1:1/{version}
    variables: {version: {default: v1}}
security: [{key: []}]
x-common: &paging {name: limit, in: query, schema: {type: integer}}
paths:
  /users/{id}:
    parameters:
      - {name: id, in: path, required: true, description: 用户编号, schema: {type: string, example: 001}}
    get:
      operationId: getUser
      tags: [users]
      summary: Look up a user
      parameters:
        - {name: id, in: query, schema: {type: integer, maximum: 9223372036854775807}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: Host, in: header, schema: {type: string}}
        - {name: theme, in: cookie, schema: {type: string}}
        - {<<: *paging, name: size}
    put:
      operationId: users/replace
      tags: [users]
      requestBody:
        required: true
        content:
          application/xml: {}
          application/json: {schema: {$ref: "#/components/schemas/User"}}
  /订单/{order}/notes:
    post:
      security: []
      requestBody:
        content:
          text/plain: {}
  /login:
    post:
      operationId: login
      security: [{password: []}, {query: []}]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object}
            encoding: {meta: {style: deepObject}}
  /broken:
    get:
      operationId: broken
      parameters: [{$ref: "#/components/parameters/missing"}]
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Api-Key}
    query: {type: apiKey, in: query, name: api_key}
    password: {type: http, scheme: basic}
  schemas:
    User:
      type: object
      required: [id, name]
      properties:
        name: {type: string, nullable: true, xml: {name: n}}
        id: {type: integer, readOnly: true}
        age: {type: integer, minimum: 0, exclusiveMinimum: true}
        $ref: {type: string}
        boss: {$ref: "#/components/schemas/User"}
