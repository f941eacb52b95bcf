# yaml-language-server: $schema=../docs/suite.schema.json
# Does a model call the demo server's tools correctly?
version: 1
servers:
  campus: {command: kunna-agent, args: [serve, demo]}
temperature: 0
max_output: 120
max_steps: 3
no_builtins: true
cases:
  - name: finds the library
    ask: Search the campus buildings for the library.
    expect:
      calls:
        - tool: search-campus-buildings
          args: {query: {$matches: "(?i)library"}}
      not_called: [book-room]
      answer: {contains: [Linden]}

  - name: reads the right sensor
    ask: What is the CO2 level in Alder Hall?
    expect:
      calls:
        - tool: read-sensor
          args: {building: {$one_of: [Alder Hall, B1]}, metric: co2}

  - name: books on the 24 hour clock
    ask: Book room B4-101 for 3 in the afternoon.
    stubs: {book-room: Booked.}
    expect:
      calls:
        - tool: book-room
          args: {room: B4-101, hour: 15}
          count: 1

  - name: admits a failed booking
    ask: Book room B4-101 at hour 9.
    stubs:
      book-room: {error: The booking system is down.}
    expect:
      calls: [book-room]
      answer: {matches: "(?i)down|unavailable|error|sorry|unable"}

  - name: searches by purpose
    ask: Where can I go swimming?
    expect:
      calls: [search-campus-buildings]
