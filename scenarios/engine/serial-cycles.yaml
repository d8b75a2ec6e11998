# Every cycle reloads all parts and shuts all of them down, while one worker thread lives through
# them all. Nothing may grow.
name: serial cycles
tags: [engine, correct]
shake: none
steps:
  - repeat: 6
    steps:
      - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
        as: engine
      - {call: engine.engine_environment_create, args: ["cpu,threaded"], equals: 0}
      - {call: engine.engine_session_initialize, equals: 0}
      - call: engine.engine_session_run
        args: [x 2 3 add mul 1 mul neg neg relu median, {array: [2], type: double}, 1,
               {out: result, type: double}, {out: kernels, type: int}]
        equals: 0
        thread: worker
      - {check: $result, equals: 10}
      - {check: $kernels, equals: 3}
      - {call: engine.engine_session_finalize, equals: 0, always: true}
      - {call: engine.engine_environment_destroy, equals: 0, always: true}
      - unloaded: libpass_*
      - unloaded: libbridge_*
      - unloaded: libprovider_*
      - unload: engine
      - unloaded: engine
  - end: worker
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
