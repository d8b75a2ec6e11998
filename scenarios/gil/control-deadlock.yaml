# The control: a module joins, with the GIL held, a thread that needs the GIL. If this passed as
# clean, the clean results beside it would mean nothing.
name: GIL control deadlock
tags: [gil, control]
shake: none
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libbridge_${ENGINE_GIL}.so
    as: bridge
  - {call: bridge.bridge_acquire, equals: 0}
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libclient_${ENGINE_GIL}_a.so
    as: client
  - {call: client.client_deadlock}
  - {call: bridge.bridge_release, equals: 0, always: true}
  - unload: bridge
expect: {kind: deadlock}
variants:
  - name: simple
    env: {ENGINE_GIL: simple}
  - name: cached
    env: {ENGINE_GIL: cached}
