# The provider's worker takes the queue's lock once more after each job. A child that is forked in
# that moment inherits the lock, but not the worker.
name: fork-with-threads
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
  - fork:
      - call: engine.engine_session_run
        args: [x relu, {array: [2], type: double}, 1,
               {out: result, type: double}, null]
        equals: 0
      - {check: $result, equals: 2}
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: fork-with-threads}
    expect: {kind: deadlock, library: libprovider_threaded.so, summary: "*queue_lock*fork*"}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
