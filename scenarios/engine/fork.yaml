# A forked child uses the engine and shuts it down, although it has none of the engine's threads.
name: a forked child goes on
tags: [engine, correct]
shake: [pause]
time: 5s
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu,threaded"], equals: 0}
  - {call: engine.engine_session_initialize, equals: 0}
  - call: engine.engine_session_run
    args: [x 2 3 add mul 1 mul neg neg relu median, {array: [2], type: double}, 1,
           {buffer: 8}, null]
    equals: 0
  - fork:
      - call: engine.engine_session_run
        args: [x 2 3 add mul 1 mul neg neg relu median, {array: [2], type: double}, 1,
               {out: result, type: double}, {out: kernels, type: int}]
        equals: 0
      - {check: $result, equals: 10}
      - {check: $kernels, equals: 3}
      - {call: engine.engine_session_finalize, equals: 0, always: true}
      - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - call: engine.engine_session_run
    args: [x 2 3 add mul 1 mul neg neg relu median, {array: [2], type: double}, 1,
           {buffer: 8}, null]
    equals: 0
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
