swagger: 2.0
info: {title: Notes, version: "1"}
basePath: /v2
paths:
  /notes:
    get:
      operationId: listNotes
      parameters:
        - {name: ids, in: query, type: array, items: {type: integer}}
        - {name: tag, in: query, type: array, items: {type: string}, collectionFormat: multi}
      responses: &done {200: {description: Done.}}
  /notes/{id}:
    parameters:
      - {name: id, in: path, required: true, type: integer}
    post:
      operationId: addNote
      consumes: [application/x-www-form-urlencoded]
      parameters:
        - {name: text, in: formData, type: string, required: true}
      responses: *done
    put:
      operationId: putNote
      parameters:
        - {name: note, in: body, schema: {$ref: "#/definitions/Note"}}
      responses: *done
definitions:
  Note: {type: object, properties: {text: {type: string}}}
