# The cached form makes a thread state of its own although the thread has one, and so waits for the
# GIL that the same thread holds. The simple form has no such code.
name: private-thread-state
tags: [engine, bug]
shake: none
steps:
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/python/libbridge_simple.so
    as: bridge
  - {call: bridge.bridge_acquire, equals: 0}
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/python/libclient_simple_a.so
    as: outer
  - load: ${ENGINE_DIR:-../../../build/fixtures/engine}/python/libclient_${ENGINE_GIL}_b.so
    as: inner
  - {call: inner.client_evaluator, returns: pointer, save: inner_evaluate}
  - call: outer.client_evaluate_through
    args: [$inner_evaluate, 6 * 7]
    returns: long
    equals: 42
  - {call: bridge.bridge_release, equals: 0, always: true}
  - unload: bridge
variants:
  - name: bug
    env: {ENGINE_BUG: private-thread-state, ENGINE_GIL: cached}
    expect: {kind: deadlock, library: libclient_cached_b.so, summary: "*GIL*holds itself*"}
  - name: simple form
    env: {ENGINE_BUG: private-thread-state, ENGINE_GIL: simple}
    expect: clean
  - name: fixed
    env: {ENGINE_BUG: "", ENGINE_GIL: cached}
    expect: clean
