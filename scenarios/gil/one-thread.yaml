# A native thread calls into Python twice, and gives up its thread state.
name: GIL taken in one thread
tags: [gil, correct]
shake: [pause]
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libbridge_${ENGINE_GIL}.so
    as: bridge
  - {call: bridge.bridge_acquire, equals: 0}
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libclient_${ENGINE_GIL}_a.so
    as: client
  - call: client.client_evaluate
    args: [6 * 7]
    returns: long
    equals: 42
    thread: worker
  - call: client.client_evaluate
    args: [6 * 7]
    returns: long
    equals: 42
    thread: worker
  - {call: client.client_dissociate, thread: worker}
  - {call: client.client_has_thread_state, equals: 0, thread: worker}
  - end: worker
  # The same again in a forked child.
  - fork:
      - call: client.client_evaluate
        args: [6 * 7]
        returns: long
        equals: 42
        thread: worker
      - call: client.client_evaluate
        args: [6 * 7]
        returns: long
        equals: 42
        thread: worker
      - {call: client.client_dissociate, thread: worker}
      - {call: client.client_has_thread_state, equals: 0, thread: worker}
      - end: worker
  - unload: client
  - {call: bridge.bridge_release, equals: 0, always: true}
  - unload: bridge
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
