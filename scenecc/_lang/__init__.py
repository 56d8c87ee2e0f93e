"""Stage one: from YAML to the IR. Each kind has one file, with its schema and its lowering."""
