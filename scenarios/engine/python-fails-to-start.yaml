# A Python runtime that cannot start is only a warning: the native passes run without it.
name: Python fails to start
tags: [engine, correct]
shake: [defer, pin, fail]
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - repeat: 2
    steps:
      - {call: engine.engine_generator_initialize, equals: 0}
      - unloaded: libbridge_*
      - call: engine.engine_generator_generate
        args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
        equals: x 5 mul neg neg relu
      - {call: engine.engine_generator_finalize, equals: 0, always: true}
      - unloaded: libpass_*
  - unload: engine
variants:
  - name: no standard library
    env: {ENGINE_PYTHON_HOME: /nonexistent}
  - name: no bridge
    env: {ENGINE_GIL: missing}
