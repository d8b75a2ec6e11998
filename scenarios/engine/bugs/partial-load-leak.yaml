# When the second plugin fails to load, the first one's handle is forgotten. Only an injected
# failure gets there.
name: partial-load-leak
tags: [engine, bug]
shake: [fail]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_generator_initialize, equals: 0}
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: partial-load-leak}
    expect: {kind: handle-leak, library: libpass_fold_constants.so, needs: fail*}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
