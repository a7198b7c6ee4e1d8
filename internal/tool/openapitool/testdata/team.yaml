Team:
  type: object
  required: [id, name]
  properties:
    id: {type: integer, readOnly: true}
    name: {type: string, pattern: "^(?!admin)"}
    kind: {type: string, enum: [core, guest], nullable: true}
    size: {type: integer, minimum: 0, exclusiveMinimum: true}
    parts: {type: array, items: {$ref: "#/Team"}}
