# One module takes the GIL and calls another, which takes it too: first while it is held, then while
# it is set aside. This runs on the thread that started Python and on a new one, for each pair of
# forms.
name: GIL nested across two modules
tags: [gil, correct]
shake: none
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libbridge_${OUTER}.so
    as: bridge
  - {call: bridge.bridge_acquire, equals: 0}
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libclient_${OUTER}_a.so
    as: outer
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libclient_${INNER}_b.so
    as: inner
  - {call: inner.client_evaluator, returns: pointer, save: inner_evaluate}
  - call: outer.client_evaluate_through
    args: [$inner_evaluate, 6 * 7]
    returns: long
    equals: 42
  - call: outer.client_evaluate_through
    args: [$inner_evaluate, 6 * 7]
    returns: long
    equals: 42
    thread: worker
  - {call: outer.client_dissociate, thread: worker}
  - {call: inner.client_has_thread_state, equals: 0, thread: worker}
  - end: worker
  # The same again in a forked child.
  - fork:
      - call: outer.client_evaluate_through
        args: [$inner_evaluate, 6 * 7]
        returns: long
        equals: 42
      - call: outer.client_evaluate_through
        args: [$inner_evaluate, 6 * 7]
        returns: long
        equals: 42
        thread: worker
      - {call: outer.client_dissociate, thread: worker}
      - {call: inner.client_has_thread_state, equals: 0, thread: worker}
      - end: worker
  - unload: inner
  - unload: outer
  - {call: bridge.bridge_release, equals: 0, always: true}
  - unload: bridge
variants:
  - name: simple in simple
    env: {OUTER: simple, INNER: simple}
  - name: cached in simple
    env: {OUTER: simple, INNER: cached}
  - name: simple in cached
    env: {OUTER: cached, INNER: simple}
  - name: cached in cached
    env: {OUTER: cached, INNER: cached}
