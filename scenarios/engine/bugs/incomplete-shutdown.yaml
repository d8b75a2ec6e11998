# Shutdown leaves the provider's thread key behind. A thread that used the provider lives on, and
# calls the key's destructor when it exits.
name: incomplete-shutdown
tags: [engine, bug]
shake: none
env: {ENGINE_PASS_PATH: ""}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
  - {call: engine.engine_session_initialize, equals: 0}
  - call: engine.engine_session_run
    args: [x median, {array: [2], type: double}, 1, {buffer: 8}, null]
    equals: 0
    thread: worker
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - end: worker
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: incomplete-shutdown}
    expect: {kind: dangling-callback, library: libprovider_cpu.so, summary: "*return_scratch*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
