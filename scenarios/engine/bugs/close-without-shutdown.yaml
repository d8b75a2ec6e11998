# The provider is closed but never shut down, so its destructor does the work. That passes as long
# as dlclose takes effect at once, and calls into the unloaded core when it does not.
name: close-without-shutdown
tags: [engine, bug]
shake: [defer, reorder, pin]
env: {ENGINE_PASS_PATH: ""}
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
  - {call: engine.engine_session_initialize, equals: 0}
  - call: engine.engine_session_run
    args: [x x mul, {array: [2], type: double}, 1,
           {out: result, type: double}, null]
    equals: 0
  - {check: $result, equals: 4}
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
variants:
  - name: bug
    env: {ENGINE_BUG: close-without-shutdown}
    shake: [defer]  # pinning the provider shows it too
    expect:
      kind: use-after-unload
      library: libengine.so
      symbol: kernel_registry_free
      needs: defer
  - name: fixed
    env: {ENGINE_BUG: ""}
    expect: clean
