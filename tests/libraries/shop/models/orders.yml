version: 2
models:
  - name: orders
    columns:
      - name: id
        data_tests: [not_null]
      - name: secret
        data_tests:
          - accepted_values: {arguments: {values: [k-7731, v7731]}}
    data_tests:
      - unique: {arguments: {column_name: "concat(id, 'e7731')"}}
