name: json_schema_2020_12_tool
version: 1.0.0
description: Has a schema with definitions and conditions.
risk: read
input:
  $schema: https://json-schema.org/draft/2020-12/schema
  type: object
  $defs:
    address:
      type: object
      properties:
        street: {type: string}
        city: {type: string}
  properties:
    name: {type: string}
    address: {$ref: "#/$defs/address"}
    phone: {type: string}
    email: {type: string}
  allOf:
    - anyOf: [{required: [phone]}, {required: [email]}]
  if: {required: [address]}
  then: {required: [name]}
  else: {required: [email]}
  additionalProperties: false
output: {type: object}
run:
  command:
    - echo
    - '{}'
