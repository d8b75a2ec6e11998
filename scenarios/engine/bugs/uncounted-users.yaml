# The generator's finalize unloads the passes under a live session. The numbers stay right; only the
# count of kernels shows that nothing was optimised.
name: uncounted-users
tags: [engine, bug]
shake: [defer, reorder, pin]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
  - {call: engine.engine_session_initialize, equals: 0}
  - {call: engine.engine_generator_initialize, equals: 0}
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - call: engine.engine_session_run
    args: [x 2 3 add mul, {array: [2], type: double}, 1,
           {out: result, type: double}, {out: kernels, type: int}]
    equals: 0
  - {check: $result, equals: 10}
  - {check: $kernels, equals: 1}
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: uncounted-users}
    expect: {kind: expectation, library: libengine.so, summary: "*kernels gave 2*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
