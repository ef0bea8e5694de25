openapi: 3.0.3
info: {title: Shop, version: "1"}
servers: [{url: "http://127.0.0.1:1/never"}]
security: [{session: []}]
x-ztrial: {rateLimit: false}
paths:
  /search:
    get:
      operationId: search
      security: []
      x-ztrial: {rateLimit: 3}
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50}}
        - {name: If-None-Match, in: header, schema: {type: string, pattern: '^"[0-9]+"$|\*'}}
      responses:
        200: {description: Names, content: {application/json: {schema: {type: array, items: {type: string}}}}}
  /orders:
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
      responses:
        201: {$ref: "#/components/responses/Order"}
  /orders/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
    get:
      responses:
        200: {$ref: "#/components/responses/Order"}
components:
  securitySchemes:
    session: {type: apiKey, in: cookie, name: session}
  responses:
    Order: {description: An order, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
  schemas:
    Sku: {type: string, pattern: "^[A-Z]-[0-9]$"}
    Order:
      type: object
      required: [id, lines, card]
      properties:
        id: {type: integer, readOnly: true}
        card: {type: string, writeOnly: true}
        note: {type: string, nullable: true}
        lines:
          type: array
          minItems: 1
          items:
            type: object
            required: [sku, count]
            properties:
              sku: {$ref: "#/components/schemas/Sku"}
              count: {type: integer, minimum: 0, exclusiveMinimum: true}
