# Cycles without Python are quick enough to try with each library left mapped from one to the next,
# and with each load failing.
name: native cycles
tags: [engine, correct, memcheck, tsan]
shake: [defer, reorder, pin, fail]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - repeat: 3
    steps:
      - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
        as: engine
      - {call: engine.engine_environment_create, args: ["cpu,threaded"], equals: 0}
      - {call: engine.engine_session_initialize, equals: 0}
      - call: engine.engine_session_run
        args: [x 2 3 add mul 1 mul neg neg relu median, {array: [2], type: double}, 1,
               {out: result, type: double}, {out: kernels, type: int}]
        equals: 0
      - {check: $result, equals: 10}
      - {check: $kernels, equals: 5}
      - {call: engine.engine_session_finalize, equals: 0, always: true}
      - {call: engine.engine_environment_destroy, equals: 0, always: true}
      - unloaded: libpass_*
      - unloaded: libbridge_*
      - unloaded: libprovider_*
      - unload: engine
