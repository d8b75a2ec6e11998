# Shutdown tells the provider's worker to stop, but does not wait for it.
name: provider-thread-not-joined
tags: [engine, bug]
shake: [pause]
env: {ENGINE_PASS_PATH: ""}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["threaded"], equals: 0}
  - {call: engine.engine_session_initialize, equals: 0}
  - call: engine.engine_session_run
    args: [x relu, {array: [2], type: double}, 1, {buffer: 8}, null]
    equals: 0
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: provider-thread-not-joined}
    expect: {kind: thread-in-unloaded-library, library: libprovider_threaded.so}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
