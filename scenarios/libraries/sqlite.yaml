name: sqlite survives reloads while a worker lives on
tags: [libraries]
timeout: 5s
time: 3s
steps:
  - repeat: 20
    steps:
      - load: libsqlite3.so.0
        as: sqlite
      - thread: worker
        steps:
          - call: sqlite.sqlite3_open
            args: [":memory:", {out: db}]
            equals: 0
          - call: sqlite.sqlite3_prepare_v2
            args: [$db, select 6 * 7, -1, {out: query}, null]
            equals: 0
          - call: sqlite.sqlite3_step
            args: [$query]
            equals: 100 # SQLITE_ROW
          - call: sqlite.sqlite3_column_int
            args: [$query, 0]
            equals: 42
      - always: true
        steps:
          - {call: sqlite.sqlite3_finalize, args: [$query], equals: 0}
          - {call: sqlite.sqlite3_close, args: [$db], equals: 0}
          - {call: sqlite.sqlite3_shutdown, equals: 0}
      - unload: sqlite
      - unloaded: sqlite
  - end: worker
