# Two passes have the same name. Initialize fails with ENGINE_DUPLICATE_PASS and rolls back the
# native and the Python passes, and does the same when it is tried again.
name: duplicate pass name
tags: [engine, correct]
shake: [defer, pin, fail]
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - repeat: 2
    steps:
      - {call: engine.engine_generator_initialize, equals: -5}
      - {call: engine.engine_user_count, equals: 0}
      - {call: engine.engine_pass_count, equals: 0}
      - unloaded: libpass_*
      - unloaded: libbridge_*
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: native
    env: {ENGINE_PASS_PATH: "passes/native:passes/native-clash"}
  - name: python
    env: {ENGINE_PASS_PATH: "passes/native:passes/python:passes/python-clash"}
