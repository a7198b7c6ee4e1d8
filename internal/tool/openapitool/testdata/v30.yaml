openapi: 3.0.3
info: {title: Teams, version: 1.0}
servers:
  - url: /{version}
    variables: {version: {default: v3}}
paths:
  /teams:
    get:
      operationId: listTeams
      summary: List teams.
      parameters:
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: X-Trace, in: header, schema: {type: string}}
        - {name: X-Api-Key, in: header, required: true, schema: {type: string}}
      responses:
        200:
          description: The teams.
          content:
            application/json:
              schema: {type: array, items: {$ref: "team.yaml#/Team"}}
    post:
      operationId: addTeam
      requestBody: &team
        required: true
        content:
          application/json:
            schema: {$ref: "team.yaml#/Team"}
      responses: &done {204: {description: Done.}}
  /teams/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    put: {operationId: renameTeam, requestBody: *team, responses: *done}
    delete: {responses: *done}
