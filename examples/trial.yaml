# yaml-language-server: $schema=../docs/suite.schema.json
# Which prompt gets a building's CO2 level into a short report?
version: 1
servers:
  campus: {command: kunna-agent, args: [serve, demo]}
temperature: 0
max_output: 100
max_steps: 2
no_builtins: true
variants:
  server: {prompt: campus-report}
  terse: {prompt: ./terse.md}
cases_from: buildings.csv
