# A session cannot start without an environment. Its failed initialize keeps the reference that it
# took, and nobody finalizes what did not start.
name: failed-init-keeps-plugins
tags: [engine, bug]
shake: [defer, reorder, pin]
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_session_initialize, equals: -3}
  - unloaded: libpass_fold_constants.so
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: failed-init-keeps-plugins}
    expect: {kind: expectation, library: libpass_fold_constants.so}
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
