# Three threads each bring up an entry point, use it and take it down. Any of them may be the first
# user, which starts Python, or the last, which finalizes it.
name: concurrent users
tags: [engine, correct, tsan]
shake: [pause]
time: 10s
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu,threaded"], equals: 0}
  - parallel:
      - - {call: engine.engine_session_initialize, equals: 0}
        - call: engine.engine_session_run
          args: [x 2 3 add mul 1 mul neg neg relu median, {array: [2], type: double}, 1,
                 {out: result, type: double}, {out: kernels, type: int}]
          equals: 0
        - {check: $result, equals: 10}
        - {check: $kernels, equals: 3}
        - {call: engine.engine_session_finalize, equals: 0, always: true}
      - - {call: engine.engine_generator_initialize, equals: 0}
        - call: engine.engine_generator_generate
          args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
          equals: x 5 mul relu
        - {call: engine.engine_generator_finalize, equals: 0, always: true}
      - - {call: engine.engine_builder_initialize, equals: 0}
        - {call: engine.engine_pass_count, equals: 3}
        - {call: engine.engine_builder_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unloaded: libpass_*
  - unloaded: libbridge_*
  - unloaded: libprovider_*
  - unload: engine
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
